#include "backend/opencl/future.h"

/* Generating code means running a linker. Anything quicker was only a thread waking up. */
enum { MIN_GENERATION_NS = 5 * 1000 * 1000 };

/* These are in the device's arena, and are used again and again. */
typedef struct QnClPending {
    QnDevice *device;
    QnClEvents events;
    struct QnClPending *next_spare;
} QnClPending;

void qn_cl_future_start(QnFuture *future, QnDevice *device, QnClEvents events)
{
    if (!future)
        return;
    QnClPending *pending = device->spare_pendings;
    if (pending)
        device->spare_pendings = pending->next_spare;
    else
        pending = qn_arena_array(device->arena, QnClPending, 1);
    *pending = (QnClPending){.device = device, .events = events};
    future->pending = pending;
}

/* Gives CL_COMPLETE, which is CL_SUCCESS, or why the command failed. */
static cl_int wait_for(cl_event event)
{
    cl_int status = clWaitForEvents(1, &event);
    cl_int cause;
    if (status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST &&
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof cause, &cause, NULL) == CL_SUCCESS &&
        cause < 0)
        return cause;
    return status;
}

static cl_int read_time(cl_event event, cl_profiling_info what, cl_ulong *time_ns)
{
    return clGetEventProfilingInfo(event, what, sizeof *time_ns, time_ns, NULL);
}

static cl_int read_times(const QnClEvents *events, QnFuture *future)
{
    cl_ulong submit_ns, start_ns, end_ns;
    cl_int status;
    if ((status = read_time(events->first ? events->first : events->last, CL_PROFILING_COMMAND_START,
                            &start_ns)) ||
        (status = read_time(events->last, CL_PROFILING_COMMAND_END, &end_ns)))
        return status;
    future->run_ns = end_ns > start_ns ? (int64_t)(end_ns - start_ns) : 0;
    if (!events->may_generate_code)
        return CL_SUCCESS;
    /* PoCL submits a launch once the commands before it have ended, generates code, and then starts it. */
    if ((status = read_time(events->last, CL_PROFILING_COMMAND_SUBMIT, &submit_ns)))
        return status;
    if (start_ns >= submit_ns + MIN_GENERATION_NS)
        future->compile_ns = (int64_t)(start_ns - submit_ns);
    return CL_SUCCESS;
}

bool qn_cl_future_wait(QnFuture *future, GError **error)
{
    QnClPending *pending = g_steal_pointer(&future->pending);
    QnDevice *device = pending->device;
    bool ok = qn_cl_device_check_wait(device, wait_for(pending->events.last), error) &&
              qn_cl_check(read_times(&pending->events, future), "read how long a command took", error);
    g_clear_pointer(&pending->events.first, clReleaseEvent);
    clReleaseEvent(pending->events.last);
    pending->next_spare = device->spare_pendings;
    device->spare_pendings = pending;
    return ok;
}
