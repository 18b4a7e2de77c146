/* A worker's hold on its device, and one job's run on it: what the parts of the worker share. */
#pragma once

#include "pages.h"
#include "wire/channel.h"
#include "wire/worker.h"

#include <time.h>

/* What runs one side's programs: see processor.h. */
typedef struct {
    const QnBackend *backend;
    QnDevice *device;
    QnQueue *queue;
    bool is_guest;
} QnProcessor;

typedef struct {
    QnBackendId backend_id;
    const QnBackend *backend;
    QnDevice *device;
    QnQueue *queue;
    QnProcessor processors[QN_N_SIDES];
    QnPages *pages;
    GHashTable *blocks; /* kept by blocks.c */
    char *pinned;       /* kept by bus.c */
    GQueue deferred;    /* messages that came during a job, for after it */
    QnChannel *channel;
    QnWorkerStatus *status;
} QnWorker;

/* One of a job's programs. Without one on that side, only BLAS steps set `processor`. */
typedef struct {
    const QnProcessor *processor;
    const QnArtifact *artifact;
    QnModule *module;
} QnLoaded;

typedef struct {
    QnWorker *worker;
    QnArena *arena;
    uint64_t ticket;
    const QnJob *job;
    QnNeeds keeps;
    QnLoaded programs[QN_N_SIDES];
    QnScope scope;
    QnResult result;  /* its `loaded` is on the heap */
    int64_t began_ns; /* kept by timeline.c, as is the next */
    uint32_t n_closed_spans;

    struct QnBuffers *buffers;
    struct QnStopwatch *stopwatch;
    struct QnReport *report;
    struct QnCall **calls; /* by step index, for kernel and host steps */
} QnRun;

static inline int64_t qn_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * G_GINT64_CONSTANT(1000000000) + now.tv_nsec;
}
