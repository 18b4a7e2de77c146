#include "jobs/dispatcher.h"

#include "array/checksum.h"
#include "job/footprint.h"

enum { MAX_SNAPSHOTS = 1000000, MAX_UNSAVED_ARRAYS = 2 * QN_MAX_BUFFERS };

typedef struct {
    QnDispatch *dispatch;
    QnRecord *record;
    uint64_t snapshot_ticket; /* 0 for a result */
    QnVersion *version;       /* held while it is synced */
} Arrival;

static void acknowledge(const Arrival *arrival)
{
    if (arrival->snapshot_ticket)
        qn_cluster_send(arrival->dispatch->cluster,
                        (QnMessage){.type = QN_MESSAGE_SNAPSHOT_TAKEN, .ticket = arrival->snapshot_ticket});
}

static void on_synced(const GError *error, void *context)
{
    g_autofree Arrival *arrival = context;
    QnDispatch *dispatch = arrival->dispatch;
    QnRecord *record = arrival->record;
    dispatch->n_syncing--;
    record->n_unsynced--;
    acknowledge(arrival);
    if (error && record->end_state <= QN_SUCCEEDED)
        qn_dispatch_fail(dispatch, record, error);
    else if (qn_record_is_complete(record))
        dispatch->on_change(record, true, dispatch->context);
    g_clear_pointer(&arrival->version, qn_version_release);
    qn_record_unref(record);
}

/* Takes over the arena, which holds the array's bytes. */
static void store(Arrival arrival, QnArena *arena, const QnSlotArray *array)
{
    QnVersion *version = arrival.version;
    if (array->array.bytes.blob) {
        qn_record_ref(arrival.record)->n_unsynced++;
        arrival.dispatch->n_syncing++;
        qn_files_sync_later(arrival.dispatch->files, array->array.bytes,
                            version ? &qn_version_hold(version)->checksum : NULL, on_synced,
                            g_memdup2(&arrival, sizeof arrival));
    } else {
        acknowledge(&arrival);
        if (version)
            qn_extent_checksum(&array->array.bytes, &version->checksum, NULL);
    }
    qn_record_add_array(arrival.record, arena, array, arrival.snapshot_ticket != 0, version);
}

void qn_arrival_add_result(QnDispatch *dispatch, QnRecord *record, QnSlotArray result, QnVersion *version)
{
    QnArena *arena = qn_arena_new();
    result.array.bytes = qn_extent_hold(result.array.bytes, arena);
    store((Arrival){dispatch, record, 0, version}, arena, &result);
}

/* Swaps may have given a name the shape of another buffer with its dtype and its role. */
static bool has_known_form(const QnAttempt *attempt, const QnSlotArray *array)
{
    const QnJob *job = attempt->job;
    const QnSplit *split = attempt->record->job->split;
    for (uint32_t i = 0; array->array.dtype == job->buffers[array->slot].array.dtype && i < job->n_buffers;
         i++) {
        uint32_t slot = (array->slot + i) % job->n_buffers;
        if (qn_shape_equal(&array->array.shape, &job->buffers[slot].array.shape) &&
            (!split || split->buffers[slot].role == split->buffers[array->slot].role))
            return true;
    }
    return false;
}

/* A kernel can write to its worker's socket, and joining parts relies on their results' sizes. */
static bool is_expected(const QnAttempt *attempt, const QnSlotArray *array, bool is_result)
{
    const QnJob *job = attempt->job;
    if (array->slot >= job->n_buffers || !has_known_form(attempt, array))
        return false;
    for (uint32_t i = 0; is_result && attempt->part && i < attempt->n_results; i++)
        if (attempt->results[i].slot == array->slot)
            return false;
    return !is_result ||
           (attempt->n_results < qn_job_n_results(job) &&
            (qn_slots_contain(&job->outputs, array->slot) || qn_slots_contain(&job->saves, array->slot)));
}

static bool read_array(const QnAttempt *attempt, const QnMessage *message, QnArena *arena, QnSlotArray *array,
                       GError **error)
{
    QnBlob **blob = &array->array.bytes.blob;
    if (!qn_message_read_array(message, arena, array, error))
        return false;
    if (!is_expected(attempt, array, message->type == QN_MESSAGE_OUTPUT))
        return qn_fail(error, QN_KERNEL_FAULT,
                       "the kernel's process sent an array that the job does not have");
    return !*blob || ((*blob = qn_files_adopt(attempt->dispatch->files, *blob, error)) &&
                      qn_arena_own(arena, *blob, (GDestroyNotify)qn_blob_unref));
}

static bool check_snapshot_size(const QnRecord *record, const QnArray *snapshot, GError **error)
{
    if (!record->max_snapshot_bytes ||
        record->snapshot_bytes + snapshot->bytes.size_bytes <= record->max_snapshot_bytes)
        return true;
    g_autofree char *limit = qn_format_size(record->max_snapshot_bytes);
    return qn_fail(error, QN_NO_SPACE,
                   "the job's snapshots are over the limit of %s, set by --max-snapshot-size", limit);
}

bool qn_arrival_take(QnAttempt *attempt, const QnMessage *message, GError **error)
{
    QnRecord *record = attempt->record;
    bool is_snapshot = message->type == QN_MESSAGE_SNAPSHOT;
    if (is_snapshot && record->n_snapshots_in_all == MAX_SNAPSHOTS)
        return qn_fail(error, QN_NO_SPACE, "a job may emit %d snapshots at most", MAX_SNAPSHOTS);
    if (record->arrays->len == MAX_UNSAVED_ARRAYS)
        return qn_fail(error, QN_NO_SPACE, "the gateway cannot store the job's snapshots");
    bool is_for_join = attempt->part && !is_snapshot;
    g_autoptr(QnArena) arena = is_for_join ? NULL : qn_arena_new();
    QnSlotArray array;
    if (!read_array(attempt, message, is_for_join ? attempt->arena : arena, &array, error) ||
        (is_snapshot && !check_snapshot_size(record, &array.array, error)))
        return false;
    record->download_ns += message->elapsed_ns;
    if (is_for_join)
        attempt->results[attempt->n_results] = array;
    else
        store((Arrival){attempt->dispatch, record, is_snapshot ? attempt->ticket : 0,
                        is_snapshot ? NULL : qn_saved_version(attempt->job, attempt->saves, array.slot)},
              g_steal_pointer(&arena), &array);
    attempt->n_results += !is_snapshot;
    return true;
}
