/* Bytes too many for the heap: a file at the gateway, or shared memory on a node. Blobs are counted
 * references that any thread may hold; one thread at a time writes to or moves a blob. */
#pragma once

#include "arena.h"
#include "error.h"

typedef struct QnBlob QnBlob;

/* Up to this size an array travels inside its message and rests in the database. */
enum { QN_INLINE_BYTES = 64 * 1024 };

/* Shared memory of a fixed size, zeroed, which passes between processes as a descriptor. */
QnBlob *qn_blob_new_shared(uint64_t size_bytes, GError **error);
/* Takes over a descriptor. */
QnBlob *qn_blob_from_fd(int fd);
/* An empty file in `folder`, removed with the last reference unless it is kept. */
QnBlob *qn_blob_new_temporary(const char *folder, GError **error);
/* A file that exists. It is opened when it is first read. */
QnBlob *qn_blob_from_path(const char *path);

/* The same shared memory by a descriptor that cannot write to it. From now on only the mappings that it
 * already has can. */
QnBlob *qn_blob_new_read_only(QnBlob *shared, GError **error);

QnBlob *qn_blob_ref(QnBlob *blob);
void qn_blob_unref(QnBlob *blob);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnBlob, qn_blob_unref)

/* From now on other threads start writing large files to the disk, and let large blobs go. Either can take
 * seconds, in which a main loop would answer no heartbeat. */
void qn_blob_use_threads(void);

/* NULL for shared memory. */
const char *qn_blob_path(const QnBlob *blob);
/* The blob's own descriptor, or -1. */
int qn_blob_fd(QnBlob *blob, GError **error);
/* Gives up a file's descriptor until it is next needed, so that queued jobs hold none. */
void qn_blob_close(QnBlob *blob);
void qn_blob_set_temporary(QnBlob *blob, bool temporary);

bool qn_blob_read(QnBlob *blob, uint64_t offset, void *data, size_t size, GError **error);
bool qn_blob_write(QnBlob *blob, uint64_t offset, const void *data, size_t size, GError **error);

/* A run of bytes, in memory or in a blob. It owns neither. */
typedef struct {
    const void *data;
    QnBlob *blob;
    uint64_t offset; /* within the blob */
    uint64_t size_bytes;
} QnExtent;

bool qn_extent_read(const QnExtent *extent, uint64_t offset, void *data, size_t size, GError **error);
/* As qn_blob_close, if it has a blob. Whoever reads an upload calls this, since a request may have more parts
 * than the gateway may have descriptors. */
void qn_extent_close(const QnExtent *extent);
/* Reads all of it, and closes it. */
bool qn_extent_read_all(const QnExtent *extent, void *data, GError **error);
/* Whether an extent with a blob lies wholly in shared memory that cannot shrink. */
bool qn_extent_is_shared(const QnExtent *extent);
QnExtent qn_extent_skip(QnExtent extent, uint64_t n_bytes);
/* The same bytes, for as long as `arena` lives. */
QnExtent qn_extent_hold(QnExtent extent, QnArena *arena);

/* Its blob if it has one, or else new shared memory that holds its bytes. */
QnBlob *qn_extent_share(const QnExtent *extent, GError **error);

/* Gathers bytes of unknown length: in memory up to QN_INLINE_BYTES, then in a temporary file. */
typedef struct {
    const char *folder;
    GByteArray *memory;
    QnBlob *blob;
    uint64_t size_bytes;
} QnSpool;

bool qn_spool_append(QnSpool *spool, const void *data, size_t size, GError **error);
/* Hands what was gathered to `arena`, and empties the spool. */
QnExtent qn_spool_finish(QnSpool *spool, QnArena *arena);
void qn_spool_clear(QnSpool *spool);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnSpool, qn_spool_clear)
