/* What runs each side's program. A worker whose backend runs C runs host programs too. Any other loads the
 * host backend when it first needs it, as a guest in a process that belongs to another driver. One thread. */
#pragma once

#include "run.h"

/* NULL if the host backend cannot be had. It lasts as long as the worker. */
const QnProcessor *qn_processor_open(QnWorker *worker, QnSide side, GError **error);

/* These go around every call in which a program's own code can run, so that a guest is not blamed for the
 * threads, descriptors and memory that the other driver takes in between. */
static inline void qn_processor_enter(const QnProcessor *processor)
{
    if (processor->is_guest)
        processor->backend->device_watch(processor->device, true);
}

static inline void qn_processor_leave(const QnProcessor *processor)
{
    if (processor->is_guest)
        processor->backend->device_watch(processor->device, false);
}

/* As device_reset, for the worker's device and for a guest that the run has used. */
bool qn_processors_reset(const QnRun *run);
