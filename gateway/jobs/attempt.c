#include "jobs/dispatcher.h"

#include "jobs/order.h"
#include "jobs/tally.h"

enum { MAX_FALSE_STARTS = 10 };

static void on_message(const QnMessage *message, void *context);

static QnAttempt **holder_of(const QnAttempt *attempt)
{
    return attempt->part ? &attempt->part->attempt : &attempt->record->attempt;
}

static int64_t part_index(const QnAttempt *attempt)
{
    return attempt->part ? (int64_t)attempt->part->want.part : QN_NO_PART;
}

/* Appends to `keeps` those that should stay on the node. */
static void make_saves(QnAttempt *attempt, QnNeeds *keeps)
{
    const QnJob *job = attempt->job;
    if (job->saves.count > 0)
        attempt->saves = g_ptr_array_new_with_free_func((GDestroyNotify)qn_version_release);
    for (uint32_t i = 0; i < job->saves.count; i++) {
        QnVersion *version = qn_version_new(attempt->dispatch->catalog, job->save_names[i]);
        g_ptr_array_add(attempt->saves, version);
        if (!attempt->part || qn_part_keeps(attempt->part, job->saves.slots[i]))
            keeps->items[keeps->count++] = (QnNeed){.slot = job->saves.slots[i], .block = version->id};
    }
}

QnVersion *qn_saved_version(const QnJob *job, const GPtrArray *versions, uint32_t slot)
{
    for (uint32_t i = 0; i < job->saves.count; i++)
        if (job->saves.slots[i] == slot)
            return versions->pdata[i];
    return NULL;
}

void qn_attempt_start(QnDispatch *dispatch, QnStay *stay)
{
    QnPart *part = qn_want_is_part(stay->want) ? (QnPart *)stay->want : NULL;
    QnRecord *record = qn_record_ref(part ? part->record : qn_record_of(stay->want));
    QnAttempt *attempt = stay->owner = g_new(QnAttempt, 1);
    *attempt = (QnAttempt){dispatch, record, part, record->job, .stay = stay};
    if (part) {
        attempt->arena = qn_arena_new();
        attempt->job = qn_part_job(part, attempt->arena);
        attempt->results = qn_arena_array(attempt->arena, QnSlotArray, qn_job_n_results(attempt->job));
    }
    *holder_of(attempt) = attempt;
    attempt->ticket =
        qn_cluster_open_ticket(dispatch->cluster, qn_node_device(stay->device)->node, on_message, attempt);
    qn_record_place(record, part_index(attempt), stay->device, stay->target);
    qn_trace_open(record, &attempt->stint, stay->device->id, part_index(attempt));

    g_autofree QnNeed *keeps = g_new(QnNeed, attempt->job->saves.count);
    QnOrder order = {.target = qn_device_target_number(stay->device, stay->target),
                     .is_suspect = record->was_bystander || record->losses + record->false_starts > 0 ||
                                   (part && part->losses + part->false_starts > 0),
                     .keeps.items = keeps};
    make_saves(attempt, &order.keeps);
    record->network_bytes += qn_order_send(dispatch->cluster, attempt->ticket, attempt->job, order);
}

void qn_attempt_abandon(QnAttempt *attempt)
{
    qn_cluster_send(attempt->dispatch->cluster,
                    (QnMessage){.type = QN_MESSAGE_CANCEL, .ticket = attempt->ticket});
    *holder_of(attempt) = NULL;
    attempt->is_abandoned = true;
    qn_trace_close(attempt->record, &attempt->stint, NULL);
}

static void take_news(QnAttempt *attempt, const QnMessage *message)
{
    QnDispatch *dispatch = attempt->dispatch;
    QnRecord *record = attempt->record;
    g_autoptr(GError) error = NULL;
    qn_trace_note(&attempt->stint, message);
    if (message->type == QN_MESSAGE_COMPILING && attempt->stay->is_staged)
        return;
    if (message->type == QN_MESSAGE_NEED &&
        qn_order_supply(&(QnSupplier){dispatch->cluster, dispatch->catalog, dispatch->background}, record,
                        attempt->job, message, &error))
        return;
    qn_record_start(record, message->type == QN_MESSAGE_STARTED ? message->elapsed_ns : 0);
    qn_record_listen_to(record, part_index(attempt));
    if (message->type == QN_MESSAGE_LOG) {
        qn_record_log(record,
                      (QnBytes){g_bytes_get_data(message->body, NULL), g_bytes_get_size(message->body)});
    } else if (message->type == QN_MESSAGE_PROGRESS) {
        g_autoptr(QnArena) arena = qn_arena_new();
        QnProgress progress = {0};
        if (qn_decode(qn_code_progress, message->body, arena, &progress))
            qn_record_progress(record, &progress);
    } else if (message->type == QN_MESSAGE_SNAPSHOT || message->type == QN_MESSAGE_OUTPUT) {
        qn_arrival_take(attempt, message, &error);
    }
    if (error)
        qn_dispatch_fail(dispatch, record, error);
    else
        dispatch->on_change(record, message->type == QN_MESSAGE_SNAPSHOT, dispatch->context);
}

/* What had not begun does not pay for a lost node, unless that happens so often that its arrays may be the
 * cause. A split job's attempts are those of its most unlucky part. */
static bool try_again(const QnAttempt *attempt, bool had_begun)
{
    QnRecord *record = attempt->record;
    QnPart *part = attempt->part;
    int64_t *losses = part ? &part->losses : &record->losses;
    bool is_false_start =
        !had_begun && ++*(part ? &part->false_starts : &record->false_starts) <= MAX_FALSE_STARTS;
    if (!is_false_start && ++*losses > record->job->retries)
        return false;
    if (part) {
        qn_record_lose_part(record, part->want.part, part->losses);
        qn_dispatch_step(attempt->dispatch, (QnEvent){.kind = QN_EVENT_JOB_READY, .want = &part->want});
    } else {
        qn_dispatch_add(attempt->dispatch, record);
    }
    attempt->dispatch->on_change(record, false, attempt->dispatch->context);
    return true;
}

static void take_result(QnAttempt *attempt, QnResult result, bool had_begun)
{
    QnRecord *record = attempt->record;
    if (result.code != QN_NODE_LOST || (had_begun && !attempt->dispatch->is_stopping))
        qn_tally_result(record, part_index(attempt), attempt->stint.device, &result);
    if (result.code == QN_NODE_LOST && (attempt->dispatch->is_stopping || try_again(attempt, had_begun)))
        return;
    if (result.code == QN_OK && attempt->n_results != qn_job_n_results(attempt->job))
        result = (QnResult){.code = QN_INTERNAL, .detail = "the node did not send all the job's outputs"};
    qn_record_start(record, 0);
    if (attempt->part)
        qn_part_finish(attempt, &result);
    else
        qn_dispatch_end(attempt->dispatch, record, result.code == QN_OK ? QN_SUCCEEDED : QN_FAILED, &result);
}

static void end_attempt(QnAttempt *attempt, const QnMessage *message)
{
    QnRecord *record = attempt->record;
    QnStay *stay = attempt->stay;
    g_autoptr(QnArena) arena = qn_arena_new();
    QnResult result = qn_order_read_result(record, message, arena);
    qn_node_device(stay->device)->job_bytes -= attempt->memory_bytes;
    if (attempt->has_device)
        qn_tally_release_device(stay->device->id);
    if (!attempt->is_abandoned) {
        *holder_of(attempt) = NULL;
        qn_trace_close(record, &attempt->stint, &result);
    }
    /* What only waited behind another does not pay for the loss of its node. It is watched next time, since
     * the results ahead of it may have been lost too. */
    bool was_bystander =
        result.code == QN_NODE_LOST && stay->is_staged && (attempt->part || record->state == QN_QUEUED);
    record->was_bystander |= was_bystander;
    bool had_begun = attempt->part ? stay->is_started : record->state == QN_RUNNING;
    if (!attempt->is_abandoned && (result.was_recalled || was_bystander)) {
        qn_record_place(record, part_index(attempt), NULL, NULL);
        qn_dispatch_step(attempt->dispatch, (QnEvent){.kind = QN_EVENT_STAY_RETURNED, .stay = stay});
    } else {
        qn_dispatch_step(attempt->dispatch, (QnEvent){.kind = QN_EVENT_STAY_LEFT,
                                                      .stay = stay,
                                                      .costs = result.code == QN_OK ? &result.costs : NULL});
        if (!attempt->is_abandoned)
            take_result(attempt, result, had_begun);
    }
    g_clear_pointer(&attempt->saves, g_ptr_array_unref);
    qn_arena_free(attempt->arena);
    qn_record_unref(record);
    g_free(attempt);
}

static void on_message(const QnMessage *message, void *context)
{
    QnAttempt *attempt = context;
    bool starts = message->type == QN_MESSAGE_STARTED;
    if (message->type == QN_MESSAGE_DONE) {
        end_attempt(attempt, message);
        return;
    }
    if (starts || message->type == QN_MESSAGE_COMPILING)
        qn_dispatch_step(
            attempt->dispatch,
            (QnEvent){.kind = starts ? QN_EVENT_STAY_STARTED : QN_EVENT_STAY_PARKED, .stay = attempt->stay});
    if (starts && !attempt->has_device) {
        attempt->has_device = true;
        qn_tally_take_device(attempt->stay->device->id, message->elapsed_ns);
        attempt->memory_bytes = qn_job_footprint(attempt->job).own_bytes;
        qn_node_device(attempt->stay->device)->job_bytes += attempt->memory_bytes;
    }
    if (!attempt->is_abandoned)
        take_news(attempt, message);
}
