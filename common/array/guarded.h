/* Host memory for a kernel, kept apart from all else in its process. The kernel may read a little outside it;
 * a write just outside is found afterwards; and any 32-bit index further out faults. Plain data. */
#pragma once

#include "array/blob.h"

typedef struct {
    char *memory; /* aligned to a huge page; NULL if there is none */
    uint64_t size_bytes;
    char *reserved;
} QnGuarded;

typedef enum {
    QN_MAP_SHARED,    /* writes reach the blob */
    QN_MAP_COPY,      /* a page is copied when it is first written */
    QN_MAP_READ_ONLY, /* a write faults */
} QnMapping;

/* Zeros, whose pages come as they are touched. */
bool qn_guarded_new(QnGuarded *guarded, uint64_t size_bytes, GError **error);
/* The whole of a blob, with its pages in place. It needs the blob no longer. */
bool qn_guarded_map(QnGuarded *guarded, QnBlob *blob, uint64_t size_bytes, QnMapping mapping, GError **error);
void qn_guarded_clear(QnGuarded *guarded);

/* From now on a write faults. */
void qn_guarded_protect(QnGuarded *guarded);

/* A fence is this many known bytes on each side of some memory. All guarded memory that can be written has
 * one. */
enum { QN_FENCE_BYTES = 64 };
void qn_fence_build(void *memory, uint64_t size_bytes);
/* "before the start" or "past the end" if something was written there, else NULL. */
const char *qn_fence_breach(const void *memory, uint64_t size_bytes);
