#include "memory.h"

#include <inttypes.h>

enum {
    GRAIN_BYTES = 512, /* the driver's own, so that zeroing a block covers its padding */
    MAX_SPARE_BLOCKS = 64,
    SPARE_SHARE = 64, /* spare blocks take one part in so many of the GPU's memory, at most */
};

static CUresult zero(const QnMemory *memory)
{
    return cuMemsetD32Async(memory->address, 0, memory->size_bytes / 4, memory->device->stream);
}

static void give_back(QnMemory *memory)
{
    cuStreamSynchronize(memory->device->stream);
    cuMemFree(memory->address);
    g_free(memory);
}

void qn_cu_memory_trim(QnDevice *device, uint64_t keep_bytes)
{
    while (device->spare_bytes > keep_bytes || device->spare_blocks.length > MAX_SPARE_BLOCKS) {
        QnMemory *oldest = g_queue_pop_tail(&device->spare_blocks);
        device->spare_bytes -= oldest->size_bytes;
        give_back(oldest);
    }
}

static QnMemory *take_spare(QnDevice *device, uint64_t size_bytes)
{
    for (GList *link = device->spare_blocks.head; link; link = link->next) {
        QnMemory *memory = link->data;
        if (memory->size_bytes == size_bytes) {
            g_queue_delete_link(&device->spare_blocks, link);
            device->spare_bytes -= size_bytes;
            return memory;
        }
    }
    return NULL;
}

static bool allocate(QnMemory *memory, uint64_t wanted_bytes, GError **error)
{
    QnDevice *device = memory->device;
    CUresult status = wanted_bytes > device->info.memory_bytes
                          ? CUDA_ERROR_OUT_OF_MEMORY
                          : cuMemAlloc(&memory->address, memory->size_bytes);
    if (status == CUDA_ERROR_OUT_OF_MEMORY && device->spare_bytes > 0) {
        qn_cu_memory_trim(device, 0);
        return allocate(memory, wanted_bytes, error);
    }
    size_t free_bytes, total_bytes;
    if (status == CUDA_ERROR_OUT_OF_MEMORY && cuMemGetInfo(&free_bytes, &total_bytes) == CUDA_SUCCESS)
        return qn_fail(error, QN_OUT_OF_MEMORY, "cannot allocate %" PRIu64 " bytes: %s has %zu free, of %zu",
                       wanted_bytes, device->info.name, free_bytes, total_bytes);
    return qn_cu_check(status, "allocate memory on the GPU", error);
}

QnMemory *qn_cu_memory_new(QnDevice *device, uint64_t size_bytes, GError **error)
{
    QnMemory fresh = {device, .size_bytes = (size_bytes + GRAIN_BYTES - 1) / GRAIN_BYTES * GRAIN_BYTES};
    QnMemory *spare = take_spare(device, fresh.size_bytes);
    if (spare)
        return spare;
    if (!qn_cu_device_enter(device, error) || !allocate(&fresh, size_bytes, error))
        return NULL;
    if (qn_cu_check(zero(&fresh), "zero memory on the GPU", error))
        return g_memdup2(&fresh, sizeof fresh);
    cuMemFree(fresh.address);
    return NULL;
}

QnMemory *qn_cu_memory_view(QnDevice *device, void *host G_GNUC_UNUSED, uint64_t size_bytes G_GNUC_UNUSED,
                            GError **error)
{
    qn_fail(error, QN_UNSUPPORTED, "%s has memory of its own", device->info.name);
    return NULL;
}

void qn_cu_memory_free(QnMemory *memory)
{
    QnDevice *device = memory->device;
    uint64_t max_spare_bytes = device->info.memory_bytes / SPARE_SHARE;
    if (zero(memory) != CUDA_SUCCESS || memory->size_bytes > max_spare_bytes) {
        give_back(memory);
        return;
    }
    g_queue_push_head(&device->spare_blocks, memory);
    device->spare_bytes += memory->size_bytes;
    qn_cu_memory_trim(device, max_spare_bytes);
}

bool qn_cu_memory_address(QnMemory *memory, uint64_t *address, GError **error G_GNUC_UNUSED)
{
    *address = memory->address;
    return true;
}

void *qn_cu_memory_handle(QnMemory *memory)
{
    return GSIZE_TO_POINTER(memory->address);
}

static void free_pinned(void *host)
{
    cuMemFreeHost(host);
}

void *qn_cu_memory_pinned(QnDevice *device, uint64_t size_bytes, GError **error)
{
    void *host;
    return qn_cu_device_enter(device, error) &&
                   qn_cu_check(cuMemHostAlloc(&host, size_bytes, 0), "allocate page-locked memory", error)
               ? qn_arena_own(device->arena, host, free_pinned)
               : NULL;
}
