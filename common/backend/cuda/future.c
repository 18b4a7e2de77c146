#include "future.h"

#include <stdio.h>

enum { SPIN_US = 2000, MAX_NAP_US = 1000, NAPS_PER_WAIT = 100 };

typedef struct {
    QnDevice *device;
    CUevent start, stop;
} Lap;

void qn_cu_lap_free(void *context)
{
    Lap *lap = context;
    if (lap->start)
        cuEventDestroy(lap->start);
    if (lap->stop)
        cuEventDestroy(lap->stop);
    g_free(lap);
}

static Lap *take_lap(QnDevice *device, GError **error)
{
    if (device->spare_laps->len > 0)
        return g_ptr_array_steal_index_fast(device->spare_laps, device->spare_laps->len - 1);
    Lap *lap = g_new0(Lap, 1);
    lap->device = device;
    if (qn_cu_check(cuEventCreate(&lap->start, CU_EVENT_DEFAULT), "make an event", error) &&
        qn_cu_check(cuEventCreate(&lap->stop, CU_EVENT_DEFAULT), "make an event", error))
        return lap;
    qn_cu_lap_free(lap);
    return NULL;
}

static void release(QnFuture *future)
{
    Lap *lap = g_steal_pointer(&future->pending);
    g_ptr_array_add(lap->device->spare_laps, lap);
}

bool qn_cu_future_start(QnDevice *device, QnFuture *future, GError **error)
{
    if (!future)
        return true;
    const Lap *lap = future->pending = take_lap(device, error);
    return lap && (qn_cu_check(cuEventRecord(lap->start, device->stream), "start a timer", error) ||
                   qn_cu_future_stop(future, false, error));
}

bool qn_cu_future_stop(QnFuture *future, bool is_queued, GError **error)
{
    if (!future)
        return is_queued;
    const Lap *lap = future->pending;
    if (is_queued && qn_cu_check(cuEventRecord(lap->stop, lap->device->stream), "stop a timer", error))
        return true;
    release(future);
    return false;
}

/* The driver either spins, taking a core from the CPU's jobs for as long as a kernel runs, or sleeps, which
 * is slow for a short one. So we spin at first, and then nap for a small part of the time waited. */
static void pause_since(int64_t began_us)
{
    int64_t waited_us = g_get_monotonic_time() - began_us;
    if (waited_us > SPIN_US)
        g_usleep((gulong)MIN(waited_us / NAPS_PER_WAIT, MAX_NAP_US));
}

bool qn_cu_future_wait(QnFuture *future, GError **error)
{
    const Lap *lap = future->pending;
    float elapsed_ms = 0;
    CUresult status;
    for (int64_t began_us = g_get_monotonic_time();
         (status = cuEventQuery(lap->stop)) == CUDA_ERROR_NOT_READY;)
        pause_since(began_us);
    if (status == CUDA_SUCCESS)
        status = cuEventElapsedTime(&elapsed_ms, lap->start, lap->stop);
    future->run_ns = (int64_t)(elapsed_ms * 1e6);
    release(future);
    return qn_cu_check(status, "wait for the GPU", error);
}

bool qn_cu_wait_for_stream(QnDevice *device, GError **error)
{
    for (int64_t began_us = g_get_monotonic_time(); cuStreamQuery(device->stream) == CUDA_ERROR_NOT_READY;)
        pause_since(began_us);
    /* It is this call that has the driver write what kernels printed, and failed assertions. */
    CUresult status = cuStreamSynchronize(device->stream);
    (void)fflush(stdout);
    return qn_cu_check(status, "wait for the GPU", error);
}
