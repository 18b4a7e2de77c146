/* A GPU: what it is, and the context and stream that all else in this backend works in. */
#pragma once

#include "backend/backend.h"
#include "status.h"

struct QnDevice {
    QnArena *arena;
    CUdevice handle;
    QnDeviceInfo info; /* without its toolchain and languages */
    const char *architecture;

    /* The only one, so that zeroing a freed block is ordered with every queue's commands. NULL until the
     * device is entered. */
    CUstream stream;
    GQueue spare_blocks; /* the most recently freed first */
    uint64_t spare_bytes;
    GPtrArray *spare_laps;
    GPtrArray *used_modules; /* since the last reset */
};

bool qn_cu_discover(QnArena *arena, GArray *infos, GError **error);
QnDevice *qn_cu_device_open(uint32_t index, GError **error);
void qn_cu_device_close(QnDevice *device);

/* Makes the device's primary context current, which is the one that libraries such as cuBLAS use. It is made
 * at the first call, so that a process that only compiles takes none of the GPU's memory. */
bool qn_cu_device_enter(QnDevice *device, GError **error);
