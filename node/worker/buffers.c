#include "buffers.h"

#include "blocks.h"
#include "bus.h"
#include "stopwatch.h"
#include "timeline.h"

#include <string.h>

/* Until a step writes it, a buffer is as its job declared it, and each side makes its own copy from that.
 * After a write, the other side's copy is stale. A device that shares the node's memory has the host's copy.
 */
typedef struct {
    const QnBuffer *declared;
    uint64_t size_bytes;
    bool is_result;
    bool needs_no_fill; /* its first use writes all of it */
    void *host;
    QnBlob *blob; /* shared memory of the job's own, which `host` maps if it is set */
    QnMemory *memory;
    QnMemory *host_view; /* for host code */
    bool is_stale[QN_N_SIDES];
    bool was_written_on_host;
} Contents;

struct QnBuffers {
    QnRun *run;
    bool shares_memory;
    Contents *slots;
};

static bool read_element(void *context, uint16_t slot, uint64_t index, QnNumber *value, GError **error)
{
    QnBuffers *buffers = context;
    QnDtype dtype = qn_dtypes[buffers->slots[slot].declared->array.dtype].real;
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
    for (uint32_t i = 0; i < job->n_buffers; i++) {
        const QnBuffer *declared = &job->buffers[i];
        buffers->slots[i] =
            (Contents){.declared = declared, .size_bytes = qn_array_size_bytes(&declared->array)};
        if (declared->source == QN_SOURCE_BYTES && declared->array.bytes.blob)
            buffers->slots[i].blob = qn_blob_ref(declared->array.bytes.blob);
    }
    for (uint32_t i = 0; i < job->outputs.count; i++)
        buffers->slots[job->outputs.slots[i]].is_result = true;
    for (uint32_t i = 0; i < job->saves.count; i++)
        buffers->slots[job->saves.slots[i]].is_result = true;
    run->scope.read_element = read_element;
    run->scope.context = buffers;
    return buffers;
}

static bool is_block_itself(const Contents *contents)
{
    return contents->declared->source == QN_SOURCE_BLOCK && contents->declared->is_read_only;
}

void qn_buffers_release(QnBuffers *buffers)
{
    const QnWorker *worker = buffers->run->worker;
    for (Contents *contents = buffers->slots; contents < buffers->slots + buffers->run->job->n_buffers;
         contents++) {
        if (contents->memory && !is_block_itself(contents))
            worker->backend->memory_free(contents->memory);
        if (contents->host_view)
            worker->processors[QN_SIDE_HOST].backend->memory_free(contents->host_view);
        g_clear_pointer(&contents->blob, qn_blob_unref);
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

static bool has_bytes(const QnBuffer *declared)
{
    return declared->source == QN_SOURCE_BYTES || declared->source == QN_SOURCE_BLOCK;
}

/* Makes the buffer as declared, on the host. An upload is used where it lies, a large result starts out in
 * shared memory, and any other large copy of a block costs only the pages that are written. */
static bool make_on_host(QnBuffers *buffers, Contents *contents, GError **error)
{
    const QnBuffer *declared = contents->declared;
    const QnArray *array = &declared->array;
    QnPages *pages = buffers->run->worker->pages;
    uint64_t size_bytes = contents->size_bytes;
    bool is_large = size_bytes > QN_INLINE_BYTES;
    if (contents->host)
        return true;
    if (contents->blob)
        return (contents->host = qn_pages_map(pages, contents->blob, size_bytes, QN_MAP_SHARED, error));
    if (declared->source == QN_SOURCE_BLOCK && is_large && !contents->is_result)
        return (contents->host = qn_pages_map(pages, array->bytes.blob, size_bytes, QN_MAP_COPY, error));

    if (contents->needs_no_fill && is_large && !contents->is_result)
        return (contents->host = qn_pages_untouched(pages, size_bytes, error));
    if (contents->is_result && is_large && !(contents->blob = qn_blob_new_shared(size_bytes, error)))
        return false;
    contents->host = contents->blob ? qn_pages_map(pages, contents->blob, size_bytes, QN_MAP_SHARED, error)
                                    : qn_pages_zeros(pages, size_bytes, error);
    if (contents->host && declared->source == QN_SOURCE_FILL)
        repeat(contents->host, size_bytes, declared->fill, qn_dtypes[array->dtype].size_bytes);
    else if (contents->host && declared->source == QN_SOURCE_RANDOM)
        qn_random_fill(&declared->random, array->dtype, declared->random_first, qn_shape_count(&array->shape),
                       contents->host);
    return contents->host &&
           (!has_bytes(declared) || qn_extent_read(&array->bytes, 0, contents->host, size_bytes, error));
}

static bool copy_in(QnWorker *worker, const Contents *contents, GError **error)
{
    return qn_bus_copy_in(worker, contents->memory,
                          &(QnExtent){.data = contents->host, .size_bytes = contents->size_bytes}, error);
}

static bool make_on_device(QnBuffers *buffers, Contents *contents, QnMemory *block, GError **error)
{
    QnWorker *worker = buffers->run->worker;
    const QnBackend *backend = worker->backend;
    const QnBuffer *declared = contents->declared;
    uint64_t size_bytes = contents->size_bytes;
    if (!(contents->memory = backend->memory_new(worker->device, size_bytes, error)))
        return false;
    if (contents->needs_no_fill || contents->is_stale[QN_SIDE_DEVICE])
        return true;
    QnPlace start = {contents->memory, 0};
    QnBytes pattern = {declared->fill, qn_dtypes[declared->array.dtype].size_bytes};
    if (block || declared->source == QN_SOURCE_FILL)
        return (block
                    ? backend->queue_copy(worker->queue, start, (QnPlace){block, 0}, size_bytes, NULL, error)
                    : backend->queue_fill(worker->queue, start, size_bytes, pattern, NULL, error)) &&
               backend->queue_finish(worker->queue, error);
    buffers->run->result.costs.to_device_bytes += (int64_t)size_bytes;
    return has_bytes(declared) ? qn_bus_copy_in(worker, contents->memory, &declared->array.bytes, error)
                               : make_on_host(buffers, contents, error) && copy_in(worker, contents, error);
}

static bool stage_in(QnBuffers *buffers, Contents *contents, GError **error)
{
    const QnWorker *worker = buffers->run->worker;
    const QnBuffer *declared = contents->declared;
    QnMemory *block = NULL;
    if (declared->source == QN_SOURCE_BLOCK && !contents->is_stale[QN_SIDE_DEVICE] &&
        !(block = qn_blocks_load(buffers->run, declared->block, &declared->array.bytes, error)))
        return false;
    if (is_block_itself(contents))
        return (contents->memory = block);
    if (!buffers->shares_memory)
        return make_on_device(buffers, contents, block, error);
    return make_on_host(buffers, contents, error) &&
           (contents->memory =
                worker->backend->memory_view(worker->device, contents->host, contents->size_bytes, error));
}

static bool bring_to_device(QnBuffers *buffers, Contents *contents, GError **error)
{
    QnRun *run = buffers->run;
    if (contents->memory && !contents->is_stale[QN_SIDE_DEVICE])
        return true;
    /* Earlier steps end first, so that their time is not taken for staging. */
    bool is_at_hand = is_block_itself(contents) && qn_blocks_has(run->worker, contents->declared->block);
    if (!buffers->shares_memory && !is_at_hand && !qn_stopwatch_settle(run->stopwatch, error))
        return false;
    QnMark mark = qn_timeline_mark(run);
    bool ok = contents->memory || stage_in(buffers, contents, error);
    if (ok && contents->is_stale[QN_SIDE_DEVICE]) {
        ok = copy_in(run->worker, contents, error);
        run->result.costs.to_device_bytes += (int64_t)contents->size_bytes;
        contents->is_stale[QN_SIDE_DEVICE] = false;
    }
    qn_timeline_add(run, QN_SPAN_STAGE_IN, (uint32_t)(contents - buffers->slots), mark);
    return ok;
}

/* The device is idle. */
static bool copy_out(QnRun *run, const Contents *contents, uint64_t offset_bytes, void *to,
                     uint64_t size_bytes, GError **error)
{
    const QnWorker *worker = run->worker;
    run->result.costs.from_device_bytes += (int64_t)size_bytes;
    QnPlace from = {contents->memory, offset_bytes};
    return worker->backend->queue_copy_out(worker->queue, to, from, size_bytes, error) &&
           worker->backend->queue_finish(worker->queue, error);
}

/* Where host code finds the buffer. An upload stays as it came, since a job that finds the device full begins
 * again. */
static void *make_for_host_code(QnBuffers *buffers, Contents *contents, GError **error)
{
    QnRun *run = buffers->run;
    const QnBuffer *declared = contents->declared;
    if (is_block_itself(contents))
        return qn_blocks_view(run, declared->block, &declared->array.bytes, error);
    if (contents->host)
        return contents->host;
    g_autoptr(QnBlob) upload = buffers->shares_memory ? NULL : g_steal_pointer(&contents->blob);
    if (contents->is_stale[QN_SIDE_HOST] && !contents->is_result)
        return contents->host = qn_pages_zeros(run->worker->pages, contents->size_bytes, error);
    if (upload)
        return contents->host =
                   qn_pages_map(run->worker->pages, upload, contents->size_bytes, QN_MAP_COPY, error);
    return make_on_host(buffers, contents, error) ? contents->host : NULL;
}

static bool bring_to_host(QnBuffers *buffers, Contents *contents, GError **error)
{
    QnRun *run = buffers->run;
    const QnProcessor *host = run->programs[QN_SIDE_HOST].processor;
    if (!qn_stopwatch_settle(run->stopwatch, error))
        return false;
    if (contents->host_view && !contents->is_stale[QN_SIDE_HOST])
        return true;
    QnMark mark = qn_timeline_mark(run);
    void *made = contents->host_view ? NULL : make_for_host_code(buffers, contents, error);
    if (made)
        contents->host_view = host->backend->memory_view(host->device, made, contents->size_bytes, error);
    bool ok =
        contents->host_view && (!contents->is_stale[QN_SIDE_HOST] ||
                                copy_out(run, contents, 0, contents->host, contents->size_bytes, error));
    contents->is_stale[QN_SIDE_HOST] = false;
    qn_timeline_add(run, QN_SPAN_STAGE_OUT, (uint32_t)(contents - buffers->slots), mark);
    return ok;
}

bool qn_buffers_on(QnBuffers *buffers, QnSide side, uint16_t slot, bool is_written, QnMemory **memory,
                   GError **error)
{
    Contents *contents = &buffers->slots[slot];
    bool is_host = side == QN_SIDE_HOST;
    if (contents->size_bytes > 0 && !(is_host ? bring_to_host : bring_to_device)(buffers, contents, error)) {
        if (qn_error_code(*error) != QN_KERNEL_FAULT)
            g_prefix_error(error, "the buffer \"%s\": ", contents->declared->name);
        return false;
    }
    if (is_written && !is_block_itself(contents)) {
        contents->is_stale[is_host ? QN_SIDE_DEVICE : QN_SIDE_HOST] = !buffers->shares_memory;
        contents->was_written_on_host |= is_host;
    }
    *memory = is_host ? contents->host_view : contents->memory;
    return true;
}

void qn_buffers_note_overwrite(QnBuffers *buffers, uint16_t slot)
{
    buffers->slots[slot].needs_no_fill = buffers->slots[slot].declared->source == QN_SOURCE_FILL;
}

void qn_buffers_swap(QnBuffers *buffers, uint16_t first, uint16_t second)
{
    Contents held = buffers->slots[first];
    buffers->slots[first] = buffers->slots[second];
    buffers->slots[second] = held;
    buffers->run->scope.arrays[first] = &buffers->slots[first].declared->array;
    buffers->run->scope.arrays[second] = &buffers->slots[second].declared->array;
}

/* Whether it still is the bytes that it came as. */
static bool is_pristine(const Contents *contents)
{
    return is_block_itself(contents) ||
           (!contents->memory && !contents->was_written_on_host && has_bytes(contents->declared));
}

static bool has_own_memory(const QnBuffers *buffers, const Contents *contents)
{
    return !buffers->shares_memory && contents->memory && !is_block_itself(contents);
}

static bool is_only_on_device(const QnBuffers *buffers, const Contents *contents)
{
    return has_own_memory(buffers, contents) && (!contents->host_view || contents->is_stale[QN_SIDE_HOST]);
}

/* The device is idle. */
static bool stage_out(QnBuffers *buffers, Contents *contents, uint64_t offset_bytes, void *to,
                      uint64_t size_bytes, GError **error)
{
    if (size_bytes == 0)
        return true;
    if (is_pristine(contents))
        return qn_extent_read(&contents->declared->array.bytes, offset_bytes, to, size_bytes, error);
    if (!is_only_on_device(buffers, contents)) {
        if (!make_on_host(buffers, contents, error))
            return false;
        memcpy(to, (const char *)contents->host + offset_bytes, size_bytes);
        return true;
    }
    return copy_out(buffers->run, contents, offset_bytes, to, size_bytes, error);
}

bool qn_buffers_read(QnBuffers *buffers, uint16_t slot, uint64_t offset_bytes, void *to, uint64_t size_bytes,
                     GError **error)
{
    Contents *contents = &buffers->slots[slot];
    if (contents->memory && !qn_stopwatch_settle(buffers->run->stopwatch, error))
        return false;
    QnMark mark = qn_timeline_mark(buffers->run);
    bool ok = stage_out(buffers, contents, offset_bytes, to, size_bytes, error);
    qn_timeline_add(buffers->run, QN_SPAN_STAGE_OUT, slot, mark);
    return ok;
}

/* A snapshot needs a copy unless nothing can change what it shows. */
static QnBlob *fetch_large(QnBuffers *buffers, Contents *contents, bool is_final, GError **error)
{
    uint64_t size_bytes = contents->size_bytes;
    if (is_pristine(contents) && (is_final || !contents->blob))
        return qn_blob_ref(contents->declared->array.bytes.blob);
    bool is_on_device = is_only_on_device(buffers, contents);
    if (!is_on_device && !make_on_host(buffers, contents, error))
        return NULL;
    bool is_reused = is_final && contents->blob;
    g_autoptr(QnBlob) blob = is_reused ? qn_blob_ref(contents->blob) : qn_blob_new_shared(size_bytes, error);
    if (!blob)
        return NULL;
    buffers->run->result.costs.from_device_bytes += is_on_device ? (int64_t)size_bytes : 0;
    bool ok = is_on_device ? qn_bus_copy_out(buffers->run->worker, blob, contents->memory, size_bytes, error)
                           : is_reused || qn_blob_write(blob, 0, contents->host, size_bytes, error);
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
    QnMark mark = qn_timeline_mark(buffers->run);
    array->bytes.blob = fetch_large(buffers, contents, is_final, error);
    qn_timeline_add(buffers->run, QN_SPAN_STAGE_OUT, slot, mark);
    return array->bytes.blob && qn_arena_own(arena, array->bytes.blob, (GDestroyNotify)qn_blob_unref);
}

void qn_buffers_keep(QnBuffers *buffers, uint16_t slot, int64_t block, const QnExtent *bytes)
{
    Contents *contents = &buffers->slots[slot];
    if (is_only_on_device(buffers, contents)) {
        qn_blocks_adopt(buffers->run, block, g_steal_pointer(&contents->memory));
        return;
    }
    /* Even if it is not stale: only trust in `const` says that it holds the bytes that were stored. */
    if (has_own_memory(buffers, contents))
        buffers->run->worker->backend->memory_free(g_steal_pointer(&contents->memory));
    if (bytes->size_bytes > 0 && !is_block_itself(contents))
        qn_blocks_load(buffers->run, block, bytes, NULL);
}

static const char *find_breach(const QnBuffers *buffers, const Contents *contents)
{
    const QnBackend *backend = buffers->run->worker->backend;
    const char *where = contents->host ? qn_fence_breach(contents->host, contents->size_bytes) : NULL;
    if (!where && has_own_memory(buffers, contents) && backend->memory_breach)
        return backend->memory_breach(contents->memory);
    return where;
}

bool qn_buffers_check_bounds(const QnBuffers *buffers, GError **error)
{
    for (uint32_t i = 0; i < buffers->run->job->n_buffers; i++) {
        const Contents *contents = &buffers->slots[i];
        const char *where = find_breach(buffers, contents);
        if (where)
            return qn_fail(error, QN_KERNEL_FAULT,
                           "a kernel wrote %s of the buffer \"%s\", whose length is %" G_GUINT64_FORMAT,
                           where, contents->declared->name,
                           qn_shape_count(&contents->declared->array.shape)) ||
                   qn_fail_at(error, "/buffers/%s", contents->declared->name);
    }
    return true;
}
