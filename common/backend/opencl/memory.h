/* Buffers, and the sub-buffers that stand for pointers into them. */
#pragma once

#include "backend/opencl/device.h"

typedef struct {
    cl_mem handle;   /* NULL for a null pointer */
    uint64_t serial; /* never repeats on a device; 0 for a null pointer */
} QnClBuffer;

struct QnMemory {
    QnDevice *device;
    QnClBuffer whole;
    uint64_t size_bytes;
    GArray *regions; /* the sub-buffers used most recently, or NULL */
    uint64_t n_region_uses;
};

QnMemory *qn_cl_memory_new(QnDevice *device, uint64_t size_bytes, GError **error);
QnMemory *qn_cl_memory_view(QnDevice *device, void *host, uint64_t size_bytes, GError **error);
void qn_cl_memory_free(QnMemory *memory);
bool qn_cl_memory_address(QnMemory *memory, uint64_t *address, GError **error);

/* The buffer that starts at `place`. The memory owns it, and keeps at least the last `n_kept` that it
 * gave out: as many as one launch may need. */
bool qn_cl_buffer_at(QnPlace place, uint32_t n_kept, QnClBuffer *buffer, GError **error);
