#include "buffers.h"

#include "stopwatch.h"

#include <string.h>
#include <sys/mman.h>

/* Until it has device memory, a buffer is as its job declared it. From then on the device's copy is the
 * valid one, and `host` is too only where the device shares it. */
typedef struct {
    const QnBuffer *declared;
    uint64_t size_bytes;
    bool is_output;
    void *host;
    QnBlob *blob; /* what `host` maps, if anything */
    QnMemory *memory;
} Contents;

struct QnBuffers {
    QnRun *run;
    bool shares_memory;
    Contents *slots;
};

static bool read_element(void *context, uint16_t slot, uint64_t index, QnNumber *value, GError **error)
{
    QnBuffers *buffers = context;
    QnDtype dtype = buffers->slots[slot].declared->array.dtype;
    uint8_t element[QN_MAX_ELEMENT_BYTES];
    size_t size = qn_dtypes[dtype].size_bytes;
    if (!qn_buffers_read(buffers, slot, index * size, element, size, error))
        return false;
    *value = qn_number_load(dtype, element);
    return true;
}

QnBuffers *qn_buffers_new(QnRun *run)
{
    const QnJob *job = run->job;
    QnBuffers *buffers = qn_arena_array(run->arena, QnBuffers, 1);
    *buffers = (QnBuffers){run, run->worker->backend->device_shares_memory(run->worker->device),
                           qn_arena_array(run->arena, Contents, job->n_buffers)};
    for (uint32_t i = 0; i < job->n_buffers; i++)
        buffers->slots[i] = (Contents){.declared = &job->buffers[i],
                                       .size_bytes = qn_array_size_bytes(&job->buffers[i].array)};
    for (uint32_t i = 0; i < job->outputs.count; i++)
        buffers->slots[job->outputs.slots[i]].is_output = true;
    run->scope.read_element = read_element;
    run->scope.context = buffers;
    return buffers;
}

void qn_buffers_release(QnBuffers *buffers)
{
    const QnWorker *worker = buffers->run->worker;
    for (uint32_t i = 0; i < buffers->run->job->n_buffers; i++) {
        if (buffers->slots[i].memory)
            worker->backend->memory_free(buffers->slots[i].memory);
        g_clear_pointer(&buffers->slots[i].blob, qn_blob_unref);
    }
    qn_pages_release(worker->pages);
}

static void repeat(uint8_t *to, uint64_t size_bytes, const uint8_t *element, size_t element_bytes)
{
    static const uint8_t zeros[QN_MAX_ELEMENT_BYTES];
    if (memcmp(element, zeros, element_bytes) == 0)
        return;
    memcpy(to, element, element_bytes);
    for (uint64_t done = element_bytes, size; done < size_bytes; done += size) {
        size = MIN(MIN(done, QN_INLINE_BYTES), size_bytes - done);
        memcpy(to + done, to, size);
    }
}

/* Makes the buffer as declared, on the host. An upload is used where it lies, and a large output starts
 * out in shared memory, so that neither is ever copied. */
static bool make_on_host(QnBuffers *buffers, Contents *contents, GError **error)
{
    const QnBuffer *declared = contents->declared;
    const QnArray *array = &declared->array;
    if (contents->host)
        return true;
    if (array->bytes.blob)
        contents->blob = qn_blob_ref(array->bytes.blob);
    else if (contents->is_output && contents->size_bytes > QN_INLINE_BYTES &&
             !(contents->blob = qn_blob_new_shared(contents->size_bytes, error)))
        return false;
    contents->host = qn_pages_map(buffers->run->worker->pages, contents->size_bytes, contents->blob, error);
    if (!contents->host)
        return false;

    if (declared->source == QN_SOURCE_FILL)
        repeat(contents->host, contents->size_bytes, declared->fill, qn_dtypes[array->dtype].size_bytes);
    else if (declared->source == QN_SOURCE_RANDOM)
        qn_random_fill(&declared->random, array->dtype, 0, qn_shape_count(&array->shape), contents->host);
    else if (!array->bytes.blob)
        memcpy(contents->host, array->bytes.data, contents->size_bytes);
    return true;
}

static bool stage_in(QnBuffers *buffers, Contents *contents, GError **error)
{
    const QnWorker *worker = buffers->run->worker;
    const QnBackend *backend = worker->backend;
    const QnBuffer *declared = contents->declared;
    uint64_t size_bytes = contents->size_bytes;
    if (buffers->shares_memory)
        return make_on_host(buffers, contents, error) &&
               (contents->memory = backend->memory_view(worker->device, contents->host, size_bytes, error));

    if (!(contents->memory = backend->memory_new(worker->device, size_bytes, error)))
        return false;
    QnPlace start = {contents->memory, 0};
    if (declared->source == QN_SOURCE_FILL) {
        QnBytes pattern = {declared->fill, qn_dtypes[declared->array.dtype].size_bytes};
        if (!backend->queue_fill(worker->queue, start, size_bytes, pattern, NULL, error))
            return false;
    } else {
        if (!make_on_host(buffers, contents, error) ||
            !backend->queue_copy_in(worker->queue, start, contents->host, size_bytes, error))
            return false;
        buffers->run->result.costs.to_device_bytes += (int64_t)size_bytes;
    }
    return backend->queue_finish(worker->queue, error);
}

bool qn_buffers_on_device(QnBuffers *buffers, uint16_t slot, QnMemory **memory, GError **error)
{
    Contents *contents = &buffers->slots[slot];
    if (!contents->memory && contents->size_bytes > 0) {
        /* Earlier steps end first, so that their time is not taken for staging. */
        if (!buffers->shares_memory && !qn_stopwatch_settle(buffers->run->stopwatch, error))
            return false;
        int64_t started_ns = qn_now_ns();
        if (!stage_in(buffers, contents, error)) {
            g_prefix_error(error, "the buffer \"%s\": ", contents->declared->name);
            return false;
        }
        buffers->run->result.costs.stage_in_ns += qn_now_ns() - started_ns;
    }
    *memory = contents->memory;
    return true;
}

void qn_buffers_swap(QnBuffers *buffers, uint16_t first, uint16_t second)
{
    Contents held = buffers->slots[first];
    buffers->slots[first] = buffers->slots[second];
    buffers->slots[second] = held;
    buffers->run->scope.arrays[first] = &buffers->slots[first].declared->array;
    buffers->run->scope.arrays[second] = &buffers->slots[second].declared->array;
}

static bool is_valid_on_host(const QnBuffers *buffers, const Contents *contents)
{
    return buffers->shares_memory || !contents->memory;
}

/* The device is idle. */
static bool stage_out(QnBuffers *buffers, Contents *contents, uint64_t offset_bytes, void *to,
                      uint64_t size_bytes, GError **error)
{
    const QnWorker *worker = buffers->run->worker;
    if (size_bytes == 0)
        return true;
    if (is_valid_on_host(buffers, contents)) {
        if (!make_on_host(buffers, contents, error))
            return false;
        memcpy(to, (const char *)contents->host + offset_bytes, size_bytes);
        return true;
    }
    buffers->run->result.costs.from_device_bytes += (int64_t)size_bytes;
    QnPlace from = {contents->memory, offset_bytes};
    return worker->backend->queue_copy_out(worker->queue, to, from, size_bytes, error) &&
           worker->backend->queue_finish(worker->queue, error);
}

bool qn_buffers_read(QnBuffers *buffers, uint16_t slot, uint64_t offset_bytes, void *to, uint64_t size_bytes,
                     GError **error)
{
    Contents *contents = &buffers->slots[slot];
    if (contents->memory && !qn_stopwatch_settle(buffers->run->stopwatch, error))
        return false;
    int64_t started_ns = qn_now_ns();
    bool ok = stage_out(buffers, contents, offset_bytes, to, size_bytes, error);
    buffers->run->result.costs.stage_out_ns += qn_now_ns() - started_ns;
    return ok;
}

static QnBlob *fetch_large(QnBuffers *buffers, Contents *contents, bool is_final, GError **error)
{
    if (is_valid_on_host(buffers, contents) && !make_on_host(buffers, contents, error))
        return NULL;
    if (is_final && contents->blob)
        return is_valid_on_host(buffers, contents) ||
                       stage_out(buffers, contents, 0, contents->host, contents->size_bytes, error)
                   ? qn_blob_ref(contents->blob)
                   : NULL;

    g_autoptr(QnBlob) blob = qn_blob_new_shared(contents->size_bytes, error);
    if (!blob)
        return NULL;
    void *to = mmap(NULL, contents->size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE,
                    qn_blob_fd(blob, NULL), 0);
    if (to == MAP_FAILED) {
        qn_fail_errno(error, "cannot map memory for \"%s\"", contents->declared->name);
        return NULL;
    }
    bool ok = stage_out(buffers, contents, 0, to, contents->size_bytes, error);
    munmap(to, contents->size_bytes);
    return ok ? g_steal_pointer(&blob) : NULL;
}

bool qn_buffers_fetch(QnBuffers *buffers, uint16_t slot, bool is_final, QnArena *arena, QnArray *array,
                      GError **error)
{
    Contents *contents = &buffers->slots[slot];
    *array = contents->declared->array;
    array->bytes = (QnExtent){.size_bytes = contents->size_bytes};
    if (contents->size_bytes <= QN_INLINE_BYTES) {
        void *bytes = qn_arena_alloc(arena, contents->size_bytes);
        array->bytes.data = bytes;
        return qn_buffers_read(buffers, slot, 0, bytes, contents->size_bytes, error);
    }
    if (!qn_stopwatch_settle(buffers->run->stopwatch, error))
        return false;
    int64_t started_ns = qn_now_ns();
    array->bytes.blob = fetch_large(buffers, contents, is_final, error);
    buffers->run->result.costs.stage_out_ns += qn_now_ns() - started_ns;
    return array->bytes.blob && qn_arena_own(arena, array->bytes.blob, (GDestroyNotify)qn_blob_unref);
}

bool qn_buffers_check_bounds(const QnBuffers *buffers, GError **error)
{
    for (uint32_t i = 0; i < buffers->run->job->n_buffers; i++) {
        const Contents *contents = &buffers->slots[i];
        const char *where = contents->host ? qn_pages_overrun(contents->host, contents->size_bytes) : NULL;
        if (where)
            return qn_fail(error, QN_KERNEL_FAULT,
                           "a kernel wrote %s of the buffer \"%s\", whose length is %" G_GUINT64_FORMAT,
                           where, contents->declared->name,
                           qn_shape_count(&contents->declared->array.shape)) ||
                   qn_fail_at(error, "/buffers/%s", contents->declared->name);
    }
    return true;
}
