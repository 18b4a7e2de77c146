/* Timing commands with a pair of events, and waiting for the GPU. */
#pragma once

#include "device.h"

/* These go around a command, and do nothing if `future` is NULL. The second takes the command's outcome and
 * gives it back; after a failure the future is not pending. */
bool qn_cu_future_start(QnDevice *device, QnFuture *future, GError **error);
bool qn_cu_future_stop(QnFuture *future, bool is_queued, GError **error);

bool qn_cu_future_wait(QnFuture *future, GError **error);
/* Waits for all that is in the device's stream, and for what it printed. */
bool qn_cu_wait_for_stream(QnDevice *device, GError **error);

/* Frees one of the device's spare laps. */
void qn_cu_lap_free(void *lap);
