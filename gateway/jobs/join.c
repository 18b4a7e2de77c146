#include "jobs/join.h"

#include "array/checksum.h"

#include <string.h>

enum { PIECE_BYTES = 1 << 20 };

typedef struct {
    QnArena *arena;
    QnRows own;
    const QnSlotArray *results;
    uint32_t n_results;
} Part;

typedef struct {
    QnArray array; /* without a dtype until the first part has come */
    bool has_start;
    QnExtent start;     /* of a reduction, if it has bytes */
    QnVersion *version; /* that those are */
} Result;

/* While `task` is set, it and the results belong to the background thread. */
struct QnJoin {
    QnRecord *record;
    QnFiles *files;
    QnBackground *background;
    void (*done)(const GError *error, void *context);
    void *context;
    Result *results; /* by slot */
    Part *parts;
    GQueue unplaced; /* parts whose slices are still to be copied */
    uint32_t n_parts, n_reduced;
    const Part *task;
    QnSplitRole task_role;
    GError *fault;
    const QnBuffer *damaged;
};

static void join_clear(void *data)
{
    QnJoin *join = data;
    for (uint32_t i = 0; i < join->n_parts; i++)
        qn_arena_free(join->parts[i].arena);
    g_queue_clear(&join->unplaced);
    g_clear_error(&join->fault);
}

QnJoin *qn_join_new(QnRecord *record, uint32_t n_parts, QnFiles *files, QnBackground *background,
                    void (*done)(const GError *error, void *context), void *context)
{
    QnJoin *join = qn_arena_array(record->arena, QnJoin, 1);
    *join = (QnJoin){record,
                     files,
                     background,
                     done,
                     context,
                     .results = qn_arena_array(record->arena, Result, record->job->n_buffers),
                     .parts = qn_arena_array(record->arena, Part, n_parts),
                     .n_parts = n_parts};
    return qn_arena_own(record->arena, join, join_clear);
}

static bool write_result(const Result *result, uint64_t offset, const void *data, size_t size, GError **error)
{
    const QnExtent *bytes = &result->array.bytes;
    if (bytes->blob)
        return qn_blob_write(bytes->blob, offset, data, size, error);
    memcpy((char *)bytes->data + offset, data, size);
    return true;
}

static bool place_slice(const QnJoin *join, const QnSlotArray *slice, char *piece, GError **error)
{
    QnRows own = join->task->own, all = qn_split_add_halo(join->record->job->split, own);
    uint64_t row_bytes = qn_array_row_bytes(&slice->array), size_bytes = own.count * row_bytes;
    for (uint64_t at = 0, size; join->n_parts > 1 && (size = MIN(PIECE_BYTES, size_bytes - at)); at += size)
        if (!qn_extent_read(&slice->array.bytes, (own.first - all.first) * row_bytes + at, piece, size,
                            error) ||
            !write_result(&join->results[slice->slot], own.first * row_bytes + at, piece, size, error))
            return false;
    return true;
}

static bool read_start(const QnBuffer *buffer, const Result *result, uint64_t at, char *piece, size_t size,
                       GError **error)
{
    size_t element_bytes = qn_dtypes[buffer->array.dtype].size_bytes;
    if (buffer->source == QN_SOURCE_RANDOM)
        qn_random_fill(&buffer->random, buffer->array.dtype, at / element_bytes, size / element_bytes, piece);
    for (size_t i = 0; buffer->source == QN_SOURCE_FILL && i < size; i += element_bytes)
        memcpy(piece + i, buffer->fill, element_bytes);
    return !result->has_start || qn_extent_read(&result->start, at, piece, size, error);
}

static bool is_sound(const Result *result)
{
    uint64_t checksum = 0;
    return !result->version || !result->version->checksum ||
           (qn_extent_checksum(&result->start, &checksum, NULL) && checksum == result->version->checksum);
}

static bool fold(QnJoin *join, const QnSlotArray *term, char *piece, GError **error)
{
    const QnJob *job = join->record->job;
    const QnBuffer *buffer = &job->buffers[term->slot];
    const Result *result = &join->results[term->slot];
    QnDtype dtype = buffer->array.dtype;
    bool is_first = join->task == join->parts;
    if (is_first && !is_sound(result)) {
        join->damaged = buffer;
        return false;
    }
    for (uint64_t at = 0, size; (size = MIN(PIECE_BYTES / 2, term->array.bytes.size_bytes - at));
         at += size) {
        if (!(is_first ? read_start(buffer, result, at, piece, size, error)
                       : qn_extent_read(&result->array.bytes, at, piece, size, error)) ||
            !qn_extent_read(&term->array.bytes, at, piece + PIECE_BYTES / 2, size, error))
            return false;
        qn_reduce(job->split->buffers[term->slot].reduction, dtype, piece, piece + PIECE_BYTES / 2,
                  size / qn_dtypes[dtype].size_bytes);
        if (!write_result(result, at, piece, size, error))
            return false;
    }
    return true;
}

static void work(void *data)
{
    QnJoin *join = data;
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    for (uint32_t i = 0; i < join->task->n_results; i++) {
        const QnSlotArray *result = &join->task->results[i];
        if (join->record->job->split->buffers[result->slot].role != join->task_role)
            continue;
        if (!(join->task_role == QN_SPLIT_SLICED ? place_slice(join, result, piece, &join->fault)
                                                 : fold(join, result, piece, &join->fault)))
            return;
        qn_extent_close(&result->array.bytes);
    }
}

static bool find_start(QnRecord *record, const QnBuffer *buffer, Result *result, GError **error)
{
    QnArray start = buffer->array;
    result->has_start = buffer->source == QN_SOURCE_BYTES || buffer->source == QN_SOURCE_BLOCK;
    result->version = buffer->source == QN_SOURCE_BLOCK ? qn_record_version(record, buffer) : NULL;
    if (result->version && !qn_version_read(result->version, record->arena, &start, error))
        return qn_fail_at(error, "/buffers/%s", buffer->name);
    result->start = start.bytes;
    if (start.bytes.blob) /* with a descriptor of its own, for the thread */
        result->start.blob = qn_arena_own(record->arena, qn_blob_from_path(qn_blob_path(start.bytes.blob)),
                                          (GDestroyNotify)qn_blob_unref);
    return true;
}

/* Swaps may have given a name another's shape, so the first part to come tells a slice's. */
static bool prepare(QnJoin *join, QnRows own, const QnSlotArray *given, GError **error)
{
    QnRecord *record = join->record;
    const QnBuffer *buffer = &record->job->buffers[given->slot];
    Result *result = &join->results[given->slot];
    bool is_sliced = record->job->split->buffers[given->slot].role == QN_SPLIT_SLICED;
    QnArray array = {.dtype = buffer->array.dtype, .shape = given->array.shape};
    if (is_sliced && array.shape.dims[0] == qn_split_add_halo(record->job->split, own).count)
        array.shape.dims[0] = record->job->split->rows;
    if (result->array.dtype)
        return qn_shape_equal(&array.shape, &result->array.shape) ||
               qn_fail(error, QN_BAD_ARGUMENT, "swaps left \"%s\" with different shapes in different parts",
                       buffer->name);
    array.bytes.size_bytes = qn_array_size_bytes(&array);
    if (is_sliced && join->n_parts == 1)
        array.bytes = qn_extent_hold(given->array.bytes, record->arena);
    else if (array.bytes.size_bytes <= QN_INLINE_BYTES)
        array.bytes.data = qn_arena_alloc(record->arena, array.bytes.size_bytes);
    else if ((array.bytes.blob = qn_blob_new_temporary(qn_files_folder(join->files), error)))
        qn_arena_own(record->arena, array.bytes.blob, (GDestroyNotify)qn_blob_unref);
    else
        return false;
    result->array = array;
    return is_sliced || find_start(record, buffer, result, error);
}

static void on_worked(void *data);

/* A part is reduced after it is placed, and that is its last use. */
static void advance(QnJoin *join)
{
    if (join->task || qn_record_has_ended(join->record))
        return;
    const Part *placed = g_queue_pop_head(&join->unplaced);
    for (uint32_t i = 0; placed && i < placed->n_results && !join->fault; i++)
        prepare(join, placed->own, &placed->results[i], &join->fault);
    if (join->fault || join->n_reduced == join->n_parts) {
        join->done(join->fault, join->context);
    } else if (placed || join->parts[join->n_reduced].arena) {
        join->task = placed ? placed : &join->parts[join->n_reduced];
        join->task_role = placed ? QN_SPLIT_SLICED : QN_SPLIT_REDUCED;
        qn_record_ref(join->record);
        qn_background_run(join->background, work, on_worked, join);
    }
}

static void on_worked(void *data)
{
    QnJoin *join = data;
    if (join->damaged) {
        qn_version_fail_damaged(qn_record_version(join->record, join->damaged), &join->fault);
        qn_error_prefix_pointer(&join->fault, "/buffers/%s", join->damaged->name);
    }
    if (join->task_role == QN_SPLIT_REDUCED)
        g_clear_pointer(&join->parts[join->n_reduced++].arena, qn_arena_free);
    join->task = NULL;
    advance(join);
    qn_record_unref(join->record);
}

void qn_join_add(QnJoin *join, uint32_t part, QnRows own, QnArena *arena, const QnSlotArray *results,
                 uint32_t n_results)
{
    join->parts[part] = (Part){arena, own, results, n_results};
    g_queue_push_tail(&join->unplaced, &join->parts[part]);
    advance(join);
}

const QnArray *qn_join_result(const QnJoin *join, uint32_t slot)
{
    return &join->results[slot].array;
}
