/* A worker's hold on its device, and one job's run on it: what the parts of the worker share. */
#pragma once

#include "pages.h"
#include "wire/channel.h"
#include "wire/worker.h"

#include <time.h>

typedef struct {
    QnBackendId backend_id;
    const QnBackend *backend;
    QnDevice *device;
    QnQueue *queue;
    QnPages *pages;
    GHashTable *blocks; /* kept by blocks.c */
    char *pinned;       /* kept by bus.c */
    GQueue deferred;    /* messages that came during a job, for after it */
    QnChannel *channel;
    QnWorkerStatus *status;
} QnWorker;

typedef struct {
    QnWorker *worker;
    QnArena *arena;
    uint64_t ticket;
    const QnJob *job;
    QnNeeds keeps;
    const QnArtifact *artifact; /* these two are NULL without a program */
    QnModule *module;
    QnScope scope;
    QnResult result; /* its `loaded` is on the heap */

    struct QnBuffers *buffers;
    struct QnStopwatch *stopwatch;
    struct QnReport *report;
    struct QnCall **calls; /* by step index, for kernel steps */
} QnRun;

static inline int64_t qn_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * G_GINT64_CONSTANT(1000000000) + now.tv_nsec;
}
