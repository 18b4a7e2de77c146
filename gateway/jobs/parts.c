#include "jobs/dispatcher.h"

#include "datasets/slices.h"
#include "jobs/cut.h"
#include "jobs/join.h"

#include <inttypes.h>

/* It lives in the record's arena. */
typedef struct QnParts {
    QnDispatch *dispatch;
    QnRecord *record;
    const QnJob *job; /* see QnCut */
    QnPart *items;
    QnJoin *join;
    GPtrArray *saves; /* the versions that the job's saves become */
    QnResult total;
} QnParts;

static QnRows rows_of(const QnPart *part)
{
    return part->record->part_states[part->want.part].rows;
}

/* A job may give a flat version a shape, and then each of its rows is several of the version's. */
static QnVersion *find_slice(const QnPart *part, const QnBuffer *buffer)
{
    const QnSplit *split = part->record->job->split;
    QnVersion *whole = qn_record_version(part->record, buffer);
    QnRows rows = qn_split_add_halo(split, rows_of(part));
    uint64_t scale = whole->array.shape.dims[0] / split->rows;
    return qn_slices_find(whole, (QnRows){rows.first * scale, rows.count * scale});
}

/* With `first_slice`, the record also takes hold of the part's slices of blocks. */
static QnJob *make_job(const QnPart *part, QnArena *arena, QnVersion **first_slice)
{
    QnRecord *record = part->record;
    const QnSplit *split = record->job->split;
    QnJob *job = qn_job_part(record->parts->job, part->want.part, rows_of(part), arena);
    for (uint32_t i = job->n_buffers; i-- > 0;) {
        QnBuffer *buffer = &job->buffers[i];
        if (split->buffers[i].role != QN_SPLIT_SLICED || buffer->source != QN_SOURCE_BLOCK ||
            !buffer->is_used)
            continue;
        QnVersion *slice = find_slice(part, buffer);
        buffer->block = slice->id;
        if (first_slice)
            *first_slice =
                qn_arena_own(record->arena, qn_version_hold(slice), (GDestroyNotify)qn_version_release);
    }
    return job;
}

const QnJob *qn_part_job(const QnPart *part, QnArena *arena)
{
    return make_job(part, arena, NULL);
}

static void describe(QnPart *part)
{
    QnRecord *record = part->record;
    g_autoptr(QnArena) arena = qn_arena_new();
    QnVersion *slice = NULL;
    qn_want_describe_part(&part->want, &record->want, make_job(part, arena, &slice),
                          qn_split_add_halo(record->job->split, rows_of(part)).count, record->arena);
    part->want.slice = slice ? slice->id : 0;
}

static void on_joined(const GError *error, void *context)
{
    QnParts *parts = context;
    QnRecord *record = parts->record;
    const QnJob *job = record->job;
    if (error) {
        qn_dispatch_fail(parts->dispatch, record, error);
        return;
    }
    for (uint32_t i = 0; i < job->outputs.count + job->saves.count; i++) {
        bool is_output = i < job->outputs.count;
        uint32_t slot = is_output ? job->outputs.slots[i] : job->saves.slots[i - job->outputs.count];
        if (is_output || !qn_slots_contain(&job->outputs, slot))
            qn_arrival_add_result(parts->dispatch, record,
                                  (QnSlotArray){.slot = slot, .array = *qn_join_result(parts->join, slot)},
                                  qn_saved_version(job, parts->saves, slot));
    }
    qn_dispatch_end(parts->dispatch, record, QN_SUCCEEDED, &parts->total);
}

static QnParts *parts_new(QnDispatch *dispatch, QnRecord *record, const QnCut *cut)
{
    const QnJob *job = record->job;
    QnArena *arena = record->arena;
    QnParts *parts = qn_arena_array(arena, QnParts, 1);
    *parts = (QnParts){
        dispatch,
        record,
        cut->job,
        .items = qn_arena_array(arena, QnPart, cut->rows->len),
        .join = qn_join_new(record, cut->rows->len, dispatch->files, dispatch->background, on_joined, parts),
        .saves = qn_arena_own(arena, g_ptr_array_new_with_free_func((GDestroyNotify)qn_version_release),
                              (GDestroyNotify)g_ptr_array_unref),
        .total = {.compile_cached = true,
                  .n_steps = job->n_steps,
                  .steps = qn_arena_array(arena, QnStepTimes, job->n_steps)}};
    for (uint32_t i = 0; i < job->saves.count; i++)
        g_ptr_array_add(parts->saves, qn_version_new(dispatch->catalog, job->save_names[i]));
    return parts;
}

bool qn_parts_start(QnDispatch *dispatch, QnRecord *record)
{
    QnCut cut;
    if (!qn_cut_job(record, dispatch->cluster, dispatch->catalog, dispatch->placer, &cut))
        return false;
    g_autoptr(GArray) rows = cut.rows;
    if (rows->len > QN_MAX_PARTS) {
        g_autoptr(GError) error = NULL;
        qn_fail(&error, QN_OUT_OF_MEMORY, "to fit its devices the job would need more than %d parts",
                QN_MAX_PARTS);
        qn_error_prefix_pointer(&error, "/split");
        qn_dispatch_fail(dispatch, record, error);
        return true;
    }
    QnParts *parts = record->parts = parts_new(dispatch, record, &cut);
    qn_record_cut(record, (QnRows *)rows->data, rows->len);
    for (uint32_t i = 0; i < rows->len; i++) {
        parts->items[i] = (QnPart){.want.part = i, .record = record};
        describe(&parts->items[i]);
    }
    for (uint32_t i = 0; i < rows->len; i++)
        qn_dispatch_step(dispatch, (QnEvent){.kind = QN_EVENT_JOB_READY, .want = &parts->items[i].want});
    return true;
}

/* Those that wait go first, or they would take the places of those that are cancelled. */
void qn_parts_withdraw(QnRecord *record)
{
    QnParts *parts = record->parts;
    for (uint32_t i = 0; i < record->n_parts; i++)
        qn_dispatch_withdraw(parts->dispatch, &parts->items[i].want, NULL);
    for (uint32_t i = 0; i < record->n_parts; i++)
        qn_dispatch_withdraw(parts->dispatch, &parts->items[i].want, parts->items[i].attempt);
}

bool qn_part_keeps(const QnPart *part, uint32_t slot)
{
    const QnSplit *split = part->record->job->split;
    return split->buffers[slot].role == QN_SPLIT_SLICED &&
           qn_split_add_halo(split, rows_of(part)).count == rows_of(part).count;
}

static void adopt_saves(QnParts *parts, const QnAttempt *attempt)
{
    const QnJob *job = attempt->job;
    for (const QnSlotArray *result = attempt->results; result < attempt->results + attempt->n_results;
         result++) {
        QnVersion *kept = qn_saved_version(job, attempt->saves, result->slot);
        guint i = 0;
        if (!kept || !qn_part_keeps(attempt->part, result->slot) ||
            !g_ptr_array_find(attempt->saves, kept, &i))
            continue;
        if (parts->record->n_parts > 1) {
            qn_slices_adopt(parts->saves->pdata[i], kept, rows_of(attempt->part), &result->array);
        } else {
            qn_version_release(parts->saves->pdata[i]);
            parts->saves->pdata[i] = qn_version_hold(kept);
        }
    }
}

/* A kernel can forge its part's figures. Its node bounds each, but not their sum over thousands of parts. */
static void add(int64_t *sum, int64_t figure)
{
    *sum = MIN(*sum + figure, INT64_MAX / 8);
}

static void add_up(QnResult *total, const QnResult *result)
{
    QnCosts *sum = &total->costs;
    add(&sum->compile_ns, result->costs.compile_ns);
    add(&sum->stage_in_ns, result->costs.stage_in_ns);
    add(&sum->run_ns, result->costs.run_ns);
    add(&sum->stage_out_ns, result->costs.stage_out_ns);
    add(&sum->to_device_bytes, result->costs.to_device_bytes);
    add(&sum->from_device_bytes, result->costs.from_device_bytes);
    total->compile_cached &= result->compile_cached;
    for (uint32_t i = 0; i < MIN(result->n_steps, total->n_steps); i++) {
        QnStepTimes *all = &total->steps[i], own = result->steps[i];
        if (own.runs == 0)
            continue;
        all->min_ns = all->runs ? MIN(all->min_ns, own.min_ns) : own.min_ns;
        add(&all->runs, own.runs);
        add(&all->run_ns, own.run_ns);
        add(&all->untimed_runs, own.untimed_runs);
    }
}

static void fail_part(QnParts *parts, const QnPart *part, const QnResult *result)
{
    QnRecord *record = parts->record;
    QnRows rows = rows_of(part);
    QnResult failure = parts->total;
    failure.code = result->code;
    failure.pointer = result->pointer;
    failure.step = result->step;
    failure.detail = qn_arena_printf(
        record->arena, "part %u, of %" PRIu64 " rows from row %" PRIu64 ", on %s: %s", part->want.part,
        rows.count, rows.first, record->part_states[part->want.part].placement.device, result->detail);
    if (result->code == QN_COMPILE_ERROR)
        failure.detail = result->detail;
    qn_dispatch_end(parts->dispatch, record, QN_FAILED, &failure);
}

void qn_part_finish(QnAttempt *attempt, const QnResult *result)
{
    QnRecord *record = attempt->record;
    QnParts *parts = record->parts;
    const QnPart *part = attempt->part;
    add_up(&parts->total, result);
    if (result->code != QN_OK) {
        fail_part(parts, part, result);
        return;
    }
    adopt_saves(parts, attempt);
    qn_record_finish_part(record, part->want.part, &result->costs);
    parts->dispatch->on_change(record, false, parts->dispatch->context);
    qn_join_add(parts->join, part->want.part, rows_of(part), g_steal_pointer(&attempt->arena),
                attempt->results, attempt->n_results);
}
