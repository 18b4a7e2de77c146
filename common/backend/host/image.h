/* An artifact's code, for this backend: a shared object, and what running it takes beyond its signatures. */
#pragma once

#include "array/dtype.h"
#include "wire/codec.h"

/* Of a CUDA kernel. */
typedef struct {
    const char *entry; /* the name of its QnEntry; NULL for a kernel that the job does not launch */
    bool waits;        /* for other threads */
    uint64_t max_threads, static_shared_bytes;
} QnKernelPlan;

typedef struct {
    const char *name;
    const char
        *export; /* its own name in C, that of a pointer to it in CUDA; NULL if the job does not use it */
    uint64_t size_bytes;
    QnDtype dtype;
} QnGlobal;

typedef struct {
    QnBytes object;
    bool is_cuda;
    uint32_t n_plans, n_globals;
    QnKernelPlan *plans; /* in CUDA, one for each signature */
    QnGlobal *globals;
} QnImage;

void qn_code_image(QnCodec *codec, void *image);
