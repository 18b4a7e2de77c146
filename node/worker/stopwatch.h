/* Times steps by the device's own clock without waiting for each, and knows whether the device is busy. A
 * timer can cost more than a launch, so a step that is short and often repeated is only sampled. */
#pragma once

#include "run.h"

typedef struct QnStopwatch QnStopwatch;

/* Adds to `run->result` as commands end. It lives in the run's arena. */
QnStopwatch *qn_stopwatch_new(QnRun *run);

/* Call before queueing a step's command, and pass it the future that is returned, which may be NULL. */
QnFuture *qn_stopwatch_start(QnStopwatch *stopwatch, const QnStep *step);
/* Call once the command is queued. It waits when too many are, which bounds the queue. */
bool qn_stopwatch_queued(QnStopwatch *stopwatch, GError **error);

/* Call after each step that is in no loop. */
bool qn_stopwatch_end_outermost(QnStopwatch *stopwatch, const QnStep *step, GError **error);

/* Waits until every step's command has ended. */
bool qn_stopwatch_settle(QnStopwatch *stopwatch, GError **error);
/* For a fault that a command's own call reported, on a device whose commands do not outlast their calls. */
void qn_stopwatch_blame(QnStopwatch *stopwatch);
