#include "jobs/record.h"

#include "jobs/document.h"

#include <string.h>

/* Nodes keep each part's to less. */
enum { MAX_LOG_BYTES = 4 << 20 };

static void event_clear(void *event)
{
    g_free(((QnRecordEvent *)event)->data);
}

static void array_free(void *array)
{
    qn_arena_free(((QnRecordArray *)array)->arena);
}

QnRecord *qn_record_new(void)
{
    QnArena *arena = qn_arena_new();
    static const QnJob empty = {.is_sketch = true, .lacks_steps = true};
    QnRecord *record = g_rc_box_new0(QnRecord);
    *record = (QnRecord){
        .arena = arena,
        .job = &empty,
        .recipe.arena = arena,
        .speaker = QN_NO_PART,
        .trace.text = g_string_new(NULL),
        .log = g_string_new(NULL),
        .events = g_array_new(FALSE, FALSE, sizeof(QnRecordEvent)),
        .arrays = g_ptr_array_new_with_free_func(array_free),
    };
    g_array_set_clear_func(record->events, event_clear);
    return record;
}

void qn_record_set_job(QnRecord *record, const QnJob *job)
{
    record->job = job;
    qn_want_describe(&record->want, job, record->arena);
    record->n_snapshots = qn_arena_array(record->arena, int64_t, job->n_buffers);
}

QnRecord *qn_record_ref(QnRecord *record)
{
    return g_rc_box_acquire(record);
}

static void record_clear(void *data)
{
    QnRecord *record = data;
    g_string_free(record->trace.text, TRUE);
    g_string_free(record->log, TRUE);
    g_array_unref(record->events);
    g_ptr_array_unref(record->arrays);
    qn_arena_free(record->arena);
}

void qn_record_unref(QnRecord *record)
{
    g_rc_box_release_full(record, record_clear);
}

static QnVersion *hold(QnArena *arena, QnVersion *version)
{
    return qn_arena_own(arena, qn_version_hold(version), (GDestroyNotify)qn_version_release);
}

QnVersion *qn_record_version(const QnRecord *record, const QnBuffer *buffer)
{
    for (uint32_t i = 0; i < record->recipe.references.count; i++)
        if (record->recipe.references.items[i].block == buffer->block)
            return record->recipe.versions[i];
    return NULL;
}

static void append_event(QnRecord *record, const char *type, char *data)
{
    g_array_append_vals(record->events, &(QnRecordEvent){++record->last_event_id, type, data}, 1);
}

/* The log becomes an event only when it is saved or something follows it, so that a storm of prints makes
 * few. The start of a character waits for its end. */
static void tell_log(QnRecord *record)
{
    const char *start = record->log->str + record->log_bytes_told, *end = record->log->str + record->log->len;
    const char *last = g_utf8_find_prev_char(start, end);
    if (last && !qn_record_has_ended(record) && (guchar)*last >= 0xc0 &&
        g_utf8_skip[(guchar)*last] > end - last)
        end = last;
    if (end > start)
        append_event(record, "log", qn_document_log_event(record, (QnBytes){start, (size_t)(end - start)}));
    record->log_bytes_told += (size_t)(end - start);
}

static void add_event(QnRecord *record, const char *type, char *data)
{
    tell_log(record);
    append_event(record, type, data);
}

static void enter(QnRecord *record, QnState state)
{
    record->state = state;
    add_event(record, "state", qn_document_state_event(record->attempts, state));
}

void qn_record_queue(QnRecord *record)
{
    record->placement = (QnPlacement){0};
    qn_trace_queue(record);
    if (record->state != QN_QUEUED || !record->last_event_id)
        enter(record, QN_QUEUED);
}

void qn_record_place(QnRecord *record, int64_t part, const QnDeviceInventory *device,
                     const QnTargetInfo *target)
{
    QnPlacement *placement = part == QN_NO_PART ? &record->placement : &record->part_states[part].placement;
    *placement = device ? (QnPlacement){qn_arena_text(record->arena, device->node),
                                        qn_arena_text(record->arena, device->id), target->info.kind,
                                        target->backend, qn_demand_is_emulated(&record->want.demand, target)}
                        : (QnPlacement){0};
}

void qn_record_start(QnRecord *record, int64_t ago_ns)
{
    if (record->state == QN_RUNNING)
        return;
    tell_log(record);
    g_string_truncate(record->log, 0);
    record->log_bytes_told = 0;
    g_ptr_array_set_size(record->arrays, 0);
    memset(record->n_snapshots, 0, record->job->n_buffers * sizeof *record->n_snapshots);
    record->n_snapshots_in_all = record->download_ns = 0;
    record->snapshot_bytes = 0;
    record->has_stale_arrays = record->has_stored_arrays;
    record->started_us = MAX(g_get_real_time() - ago_ns / 1000, record->want.id);
    qn_trace_leave_queue(record, record->started_us);
    record->attempts++;
    enter(record, QN_RUNNING);
}

void qn_record_cut(QnRecord *record, const QnRows *rows, uint32_t n_parts)
{
    record->n_parts = n_parts;
    record->part_states = qn_arena_array(record->arena, QnPartState, n_parts);
    for (uint32_t i = 0; i < n_parts; i++)
        record->part_states[i].rows = rows[i];
}

void qn_record_listen_to(QnRecord *record, int64_t part)
{
    if (part != record->speaker)
        tell_log(record);
    record->speaker = part;
}

void qn_record_lose_part(QnRecord *record, uint32_t part, int64_t losses)
{
    qn_record_place(record, part, NULL, NULL);
    tell_log(record);
    record->attempts += losses > record->most_part_losses;
    record->most_part_losses = MAX(record->most_part_losses, losses);
}

void qn_record_finish_part(QnRecord *record, uint32_t part, const QnCosts *costs)
{
    qn_record_listen_to(record, part);
    record->part_states[part].is_done = true;
    record->rows_done += record->part_states[part].rows.count;
    add_event(record, "part", qn_document_part_event(record, part, costs));
    add_event(record, "progress", qn_document_rows_event(record));
}

void qn_record_log(QnRecord *record, QnBytes text)
{
    static const char notice[] = "\n[the log was cut here, at its limit of 4 MiB for all parts]\n";
    if (record->log->len > MAX_LOG_BYTES)
        return;
    g_string_append_len(record->log, text.data, (gssize)text.size);
    if (record->log->len > MAX_LOG_BYTES)
        g_string_append(record->log, notice);
}

void qn_record_progress(QnRecord *record, const QnProgress *progress)
{
    add_event(record, "progress", qn_document_progress_event(record, progress));
}

void qn_record_add_array(QnRecord *record, QnArena *arena, const QnSlotArray *array, bool is_snapshot,
                         QnVersion *version)
{
    QnRecordArray *added = qn_arena_array(arena, QnRecordArray, 1);
    *added = (QnRecordArray){arena,
                             record->job->buffers[array->slot].name,
                             is_snapshot ? record->n_snapshots[array->slot]++ : QN_FINAL_INDEX,
                             array->array,
                             is_snapshot || qn_slots_contain(&record->job->outputs, array->slot),
                             version ? hold(arena, version) : NULL};
    g_ptr_array_add(record->arrays, added);
    record->n_snapshots_in_all += is_snapshot;
    record->snapshot_bytes += is_snapshot ? array->array.bytes.size_bytes : 0;
    if (is_snapshot)
        add_event(record, "output", qn_document_output_event(record, added));
}

void qn_record_end(QnRecord *record, QnState state, const QnResult *result)
{
    record->end_state = state;
    record->finished_us = g_get_real_time();
    qn_trace_leave_queue(record, record->finished_us);
    record->result = *result;
    record->result.detail = qn_arena_text(record->arena, result->detail);
    record->result.pointer = qn_arena_text(record->arena, result->pointer);
    record->result.steps =
        qn_arena_copy(record->arena, result->steps, result->n_steps * sizeof *result->steps);
    record->result.costs.stage_out_ns += record->download_ns;
    for (guint i = record->arrays->len; state != QN_SUCCEEDED && i-- > 0;)
        if (((QnRecordArray *)record->arrays->pdata[i])->index == QN_FINAL_INDEX)
            g_ptr_array_remove_index(record->arrays, i);
}

void qn_record_judge(QnRecord *record, const char *verdict, const GError *error)
{
    record->verdict = qn_arena_text(record->arena, verdict);
    record->finished_us = g_get_real_time();
    if (!error)
        return;
    record->end_state = QN_FAILED;
    record->result.code = qn_error_code(error);
    record->result.detail = qn_arena_text(record->arena, error->message);
    record->result.pointer = qn_arena_text(record->arena, qn_error_pointer(error));
    for (guint i = record->arrays->len; i-- > 0;) {
        QnRecordArray *array = record->arrays->pdata[i];
        array->version = NULL;
        if (!array->is_shown)
            g_ptr_array_remove_index(record->arrays, i);
    }
}

void qn_record_shed_arrays(QnRecord *record)
{
    g_ptr_array_set_size(record->arrays, 0);
    for (guint i = record->events->len; i-- > 0;)
        if (g_str_equal(g_array_index(record->events, QnRecordEvent, i).type, "output"))
            g_array_remove_index(record->events, i);
}

bool qn_record_is_complete(const QnRecord *record)
{
    return qn_record_has_ended(record) && record->n_unsynced == 0;
}

/* Outputs wait for the job's end. Snapshots need not wait for their files' sync: if power fails before the
 * end is stored, the job runs again and they are dropped. */
static bool is_due(const QnRecord *record, const QnRecordArray *array)
{
    return array->index != QN_FINAL_INDEX || qn_record_is_complete(record);
}

/* Every job is queued first, and every attempt has an event. */
static bool are_events_implied(const QnRecord *record)
{
    return !record->is_stored && record->attempts == 1 && record->events->len == 2;
}

void qn_record_visit_implied_events(QnState end_state, int64_t after_id, QnEventVisitor visit, void *context)
{
    const QnState states[] = {QN_QUEUED, QN_RUNNING, end_state};
    const int64_t n_states = G_N_ELEMENTS(states);
    for (int64_t i = after_id; i <= n_states; i++) {
        g_autofree char *data = i < n_states ? qn_document_state_event(i > 0, states[i]) : NULL;
        if (!visit(i + 1, data ? "state" : "done", data, context))
            return;
    }
}

static void save_end(const QnRecord *record, QnStore *store)
{
    g_autofree char *state = qn_document_state_event(record->attempts, record->end_state);
    qn_store_put_event(store, record->want.id, record->last_event_id + 1, "state", state);
    qn_store_put_event(store, record->want.id, record->last_event_id + 2, "done", NULL);
    if (record->is_stored)
        qn_store_drop_inputs(store, record->want.id);
}

void qn_record_save(QnRecord *record, QnStore *store)
{
    int64_t id = record->want.id;
    bool is_complete = qn_record_is_complete(record);
    tell_log(record);
    QnState state = is_complete ? record->end_state : record->state;
    g_autofree char *summary = qn_document_summary(record, state, NULL);
    g_autofree char *details = is_complete ? qn_document_details(record, state) : NULL;
    qn_store_put_job(store, &(QnJobRow){id, state, record->attempts, record->losses, summary, details,
                                        is_complete ? record->trace.text->str : NULL});

    if (!is_complete)
        qn_recipe_save(&record->recipe, store, id, record->is_stored);
    if (record->has_stale_arrays)
        qn_store_drop_arrays(store, id);
    for (guint i = 0; i < record->arrays->len; i++) {
        const QnRecordArray *array = record->arrays->pdata[i];
        if (is_due(record, array) && array->is_shown)
            qn_store_put_array(store, id, array->name, array->index, &array->array);
        if (is_due(record, array) && array->version)
            qn_version_write(array->version, &array->array);
    }
    if (is_complete && are_events_implied(record))
        return;
    for (guint i = 0; i < record->events->len; i++) {
        const QnRecordEvent *event = &g_array_index(record->events, QnRecordEvent, i);
        qn_store_put_event(store, id, event->id, event->type, event->data);
    }
    if (is_complete)
        save_end(record, store);
}

static void keep(const QnExtent *extent)
{
    if (extent->blob)
        qn_blob_set_temporary(extent->blob, false);
}

void qn_record_saved(QnRecord *record)
{
    for (uint32_t i = 0; !qn_record_is_complete(record) && i < record->recipe.inputs.count; i++)
        keep(&record->recipe.inputs.items[i].content);
    for (guint i = record->arrays->len; i-- > 0;) {
        const QnRecordArray *array = record->arrays->pdata[i];
        if (is_due(record, array)) {
            keep(&array->array.bytes);
            if (array->version)
                qn_version_publish(array->version);
            record->has_stored_arrays = true;
            if (array->index != QN_FINAL_INDEX)
                g_ptr_array_remove_index(record->arrays, i);
        }
    }
    g_array_set_size(record->events, 0);
    record->is_stored = true;
    record->has_stale_arrays = false;
    qn_recipe_saved(&record->recipe);
}
