/* Futures, timed by the profiling of OpenCL events. */
#pragma once

#include "backend/opencl/device.h"

/* The events of a command, which the driver may have been given in pieces. */
typedef struct {
    cl_event first; /* NULL if there is only one piece */
    cl_event last;
    bool may_generate_code;
} QnClEvents;

/* Makes the future pending, and takes over the events. Does nothing if `future` is NULL. */
void qn_cl_future_start(QnFuture *future, QnDevice *device, QnClEvents events);

bool qn_cl_future_wait(QnFuture *future, GError **error);
