/* How an agent starts a worker: `quern-worker ROLE BACKEND INDEX [+PATH | -PATH]...`, with these
 * descriptors open. Beside its toolchain it may read what is marked +, and never what is marked -. */
#pragma once

#include <stdint.h>

enum {
    QN_WORKER_CHANNEL_FD = 3,
    QN_WORKER_STATUS_FD = 4, /* shared memory that holds a QnWorkerStatus */
};

/* The variable that gives an offload device its size. */
#define QN_COPROCESSOR_BYTES_VARIABLE "QUERN_COPROCESSOR_BYTES"
enum { QN_DEFAULT_COPROCESSOR_BYTES = 1 << 30, QN_MAX_COPROCESSORS = 32 };

/* The threads and processes that one worker may have. */
static inline uint64_t qn_max_worker_tasks(int n_cores)
{
    return 1024 + 4 * (uint64_t)n_cores;
}

/* What the agent can still read after the worker has died. */
typedef struct {
    volatile uint32_t step; /* 1 + the index of the only step that can be running, or 0 */
} QnWorkerStatus;
