/* Futures, timed by the profiling of OpenCL events. */
#pragma once

#include "backend/opencl/device.h"

/* Makes the future pending, and takes over the event. */
void qn_cl_future_start(QnFuture *future, QnDevice *device, cl_event event, bool may_generate_code);

bool qn_cl_future_wait(QnFuture *future, GError **error);
