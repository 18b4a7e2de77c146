#include "backend/opencl/memory.h"

/* Enough for a loop that goes round a few offsets to make each sub-buffer once. */
enum { MIN_REGIONS_KEPT = 16 };

typedef struct {
    QnClBuffer buffer;
    uint64_t offset_bytes, last_use;
} Region;

static QnMemory *create(QnDevice *device, void *host, uint64_t size_bytes, GError **error)
{
    const QnDeviceInfo *info = &device->traits.info;
    if (size_bytes > info->max_buffer_bytes) {
        qn_fail(error, QN_OUT_OF_MEMORY,
                "a buffer of %" PRIu64 " bytes is too large for %s, whose max_buffer_bytes is %" PRIu64,
                size_bytes, info->name, info->max_buffer_bytes);
        return NULL;
    }
    cl_int status;
    /* Unless told to allocate now, PoCL does it at the first use, and crashes if that fails. */
    cl_mem_flags flags = host ? CL_MEM_USE_HOST_PTR : device->traits.is_pocl_cpu ? CL_MEM_ALLOC_HOST_PTR : 0;
    cl_mem handle = clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags, size_bytes, host, &status);
    if (!handle) {
        if (qn_cl_status_is_out_of_memory(status) || status == CL_OUT_OF_RESOURCES)
            qn_cl_device_fail_memory(device, status, size_bytes, error);
        else
            qn_cl_check(status, "make a buffer", error);
        return NULL;
    }
    QnMemory *memory = g_new(QnMemory, 1);
    *memory =
        (QnMemory){.device = device, .whole = {handle, ++device->n_buffers_made}, .size_bytes = size_bytes};
    device->allocated_bytes += size_bytes;
    return memory;
}

QnMemory *qn_cl_memory_new(QnDevice *device, uint64_t size_bytes, GError **error)
{
    return create(device, NULL, size_bytes, error);
}

QnMemory *qn_cl_memory_view(QnDevice *device, void *host, uint64_t size_bytes, GError **error)
{
    if (device->shares_memory)
        return create(device, host, size_bytes, error);
    qn_fail(error, QN_UNSUPPORTED, "%s does not work on host memory in place", device->traits.info.name);
    return NULL;
}

void qn_cl_memory_free(QnMemory *memory)
{
    g_clear_pointer(&memory->regions, g_array_unref);
    clReleaseMemObject(memory->whole.handle);
    memory->device->allocated_bytes -= memory->size_bytes;
    g_free(memory);
}

bool qn_cl_memory_address(QnMemory *memory G_GNUC_UNUSED, uint64_t *address G_GNUC_UNUSED, GError **error)
{
    return qn_fail(error, QN_UNSUPPORTED,
                   "OpenCL cannot pass a pointer inside a struct; give the buffer a parameter of its own");
}

/* The driver holds on to it for as long as queued commands need it. */
static void release_region(void *region)
{
    clReleaseMemObject(((Region *)region)->buffer.handle);
}

static Region *find_region(const QnMemory *memory, uint64_t offset_bytes)
{
    for (guint i = 0; memory->regions && i < memory->regions->len; i++)
        if (g_array_index(memory->regions, Region, i).offset_bytes == offset_bytes)
            return &g_array_index(memory->regions, Region, i);
    return NULL;
}

static void drop_oldest_region(GArray *regions)
{
    guint oldest = 0;
    for (guint i = 1; i < regions->len; i++)
        if (g_array_index(regions, Region, i).last_use < g_array_index(regions, Region, oldest).last_use)
            oldest = i;
    g_array_remove_index_fast(regions, oldest);
}

static Region *add_region(QnMemory *memory, uint64_t offset_bytes, uint32_t n_kept, GError **error)
{
    QnDevice *device = memory->device;
    if (offset_bytes % device->traits.region_align_bytes) {
        qn_fail(error, QN_UNSUPPORTED,
                "an offset of %" PRIu64 " bytes cannot be passed to %s, which needs a multiple of %" PRIu64
                " bytes; or pass the offset as a number and add it in the kernel",
                offset_bytes, device->traits.info.name, device->traits.region_align_bytes);
        return NULL;
    }
    cl_int status;
    cl_buffer_region range = {offset_bytes, memory->size_bytes - offset_bytes};
    cl_mem handle = clCreateSubBuffer(memory->whole.handle, 0, CL_BUFFER_CREATE_TYPE_REGION, &range, &status);
    if (qn_cl_status_is_out_of_memory(status)) {
        qn_cl_device_fail_memory(device, status, memory->size_bytes, error);
        return NULL;
    }
    if (!qn_cl_check(status, "make a sub-buffer", error))
        return NULL;

    if (!memory->regions) {
        memory->regions = g_array_new(FALSE, FALSE, sizeof(Region));
        g_array_set_clear_func(memory->regions, release_region);
    }
    if (memory->regions->len >= MAX(n_kept, MIN_REGIONS_KEPT))
        drop_oldest_region(memory->regions);
    Region region = {.buffer = {handle, ++device->n_buffers_made}, .offset_bytes = offset_bytes};
    g_array_append_val(memory->regions, region);
    return &g_array_index(memory->regions, Region, memory->regions->len - 1);
}

bool qn_cl_buffer_at(QnPlace place, uint32_t n_kept, QnClBuffer *buffer, GError **error)
{
    QnMemory *memory = place.memory;
    /* There are no empty sub-buffers, and nothing may be read through a pointer to the end. */
    if (!memory || place.offset_bytes == memory->size_bytes) {
        *buffer = (QnClBuffer){0};
        return true;
    }
    if (place.offset_bytes == 0) {
        *buffer = memory->whole;
        return true;
    }
    Region *region = find_region(memory, place.offset_bytes);
    if (!region && !(region = add_region(memory, place.offset_bytes, n_kept, error)))
        return false;
    region->last_use = ++memory->n_region_uses;
    *buffer = region->buffer;
    return true;
}
