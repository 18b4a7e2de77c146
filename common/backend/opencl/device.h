/* An open device: a context of its own, and what its memory, modules and queues share. It outlives them. */
#pragma once

#include "backend/opencl/inventory.h"

struct QnDevice {
    QnArena *arena;
    QnClTraits traits;
    cl_context context;
    bool shares_memory;
    uint64_t allocated_bytes;
    uint64_t n_buffers_made;  /* numbers them, since a driver reuses the handles of freed ones */
    GArray *regions;          /* its sub-buffers, or NULL: see memory.h */
    GPtrArray *dirty_modules; /* those whose program-scope variables this job may have changed */
    bool is_spoiled;          /* it holds such variables that unloading does not reset */
    struct QnClPending *spare_pendings;
};

QnDevice *qn_cl_device_open(uint32_t index, GError **error);
void qn_cl_device_close(QnDevice *device);
bool qn_cl_device_shares_memory(const QnDevice *device);

/* As qn_cl_check for what a wait answered. Commands were checked when they were queued, so a failure
 * now is a fault, unless it is for want of memory. */
bool qn_cl_device_check_wait(const QnDevice *device, cl_int status, GError **error);

/* Sets QN_OUT_OF_MEMORY for `wanted_bytes`, or for an unknown amount if that is 0, and is false. */
bool qn_cl_device_fail_memory(const QnDevice *device, cl_int status, uint64_t wanted_bytes, GError **error);
