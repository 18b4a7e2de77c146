#include "jobs/dispatch.h"

#include "array/checksum.h"
#include "cluster/fit.h"
#include "jobs/order.h"

enum { MAX_FALSE_STARTS = 10, MAX_SNAPSHOTS = 1000000, MAX_UNSAVED_ARRAYS = 2 * QN_MAX_BUFFERS };

struct QnDispatch {
    QnCluster *cluster;
    QnFiles *files;
    QnCatalog *catalog;
    QnPlacer *placer;
    void (*on_change)(QnRecord *record, bool is_urgent, void *context);
    void *context;
    bool is_stopping;
    uint32_t n_syncing;
    guint alarm;
    int64_t alarm_ns;
};

/* A job's stay on a device. It lasts until the node is done with it, even if the job has ended. */
typedef struct QnAttempt {
    QnDispatch *dispatch;
    QnRecord *record; /* NULL once the job has ended */
    QnStay *stay;     /* which holds a reference to the record */
    QnNodeDevice *device;
    uint64_t ticket, memory_bytes;
    GPtrArray *saves; /* the versions that the job's saves become, if it has any */
    uint32_t n_results;
} QnAttempt;

static void on_message(const QnMessage *message, void *context);

static void send_job(QnDispatch *dispatch, QnStay *stay)
{
    QnRecord *record = qn_record_ref(qn_record_of(stay->want));
    QnAttempt *attempt = g_new0(QnAttempt, 1);
    *attempt = (QnAttempt){
        .dispatch = dispatch, .record = record, .stay = stay, .device = qn_node_device(stay->device)};
    stay->owner = attempt;
    attempt->ticket = qn_cluster_open_ticket(dispatch->cluster, attempt->device->node, on_message, attempt);
    record->attempt = attempt;
    qn_record_place(record, stay->device, stay->target);

    const QnSlots *saves = &record->job->saves;
    g_autofree QnNeed *keeps = g_new(QnNeed, saves->count);
    if (saves->count > 0)
        attempt->saves = g_ptr_array_new_with_free_func((GDestroyNotify)qn_version_release);
    for (uint32_t i = 0; i < saves->count; i++) {
        QnVersion *version = qn_version_new(dispatch->catalog, record->job->save_names[i]);
        g_ptr_array_add(attempt->saves, version);
        keeps[i] = (QnNeed){.slot = saves->slots[i], .block = version->id};
    }
    record->network_bytes += qn_order_send(dispatch->cluster, attempt->ticket, record,
                                           qn_device_target_number(stay->device, stay->target),
                                           (QnNeeds){saves->count, keeps}, false);
}

static int64_t now_ns(void)
{
    return 1000 * g_get_monotonic_time();
}

static void step(QnDispatch *dispatch, QnEvent event);

static gboolean on_alarm(void *context)
{
    ((QnDispatch *)context)->alarm = 0;
    step(context, (QnEvent){.kind = QN_EVENT_ALARM});
    return G_SOURCE_REMOVE;
}

/* An alarm that is no longer wanted is left to ring, which costs less than to keep setting new ones. */
static void set_alarm(QnDispatch *dispatch)
{
    int64_t alarm_ns = qn_placer_alarm_ns(dispatch->placer);
    if (alarm_ns >= (dispatch->alarm ? dispatch->alarm_ns : INT64_MAX))
        return;
    g_clear_handle_id(&dispatch->alarm, g_source_remove);
    dispatch->alarm_ns = alarm_ns;
    dispatch->alarm = g_timeout_add(MAX(alarm_ns - now_ns(), 0) / 1000000 + 1, on_alarm, dispatch);
}

static void step(QnDispatch *dispatch, QnEvent event)
{
    g_autoptr(GArray) actions = g_array_new(FALSE, FALSE, sizeof(QnAction));
    qn_placer_step(dispatch->placer, now_ns(), &event, actions);
    for (guint i = 0; i < actions->len; i++) {
        const QnAction *action = &g_array_index(actions, QnAction, i);
        const QnAttempt *attempt = action->stay->owner;
        if (action->kind == QN_ACTION_SEND)
            send_job(dispatch, action->stay);
        else
            qn_cluster_send(dispatch->cluster,
                            (QnMessage){.type = QN_MESSAGE_RECALL, .ticket = attempt->ticket});
    }
    set_alarm(dispatch);
}

static void step_attempt(const QnAttempt *attempt, QnEventKind kind)
{
    step(attempt->dispatch, (QnEvent){.kind = kind, .stay = attempt->stay});
}

void qn_dispatch_add(QnDispatch *dispatch, QnRecord *record)
{
    qn_record_queue(record);
    step(dispatch, (QnEvent){.kind = QN_EVENT_JOB_READY, .want = &record->want});
}

void qn_dispatch_end(QnDispatch *dispatch, QnRecord *record, QnState state, const QnResult *result)
{
    if (record->want.line)
        step(dispatch, (QnEvent){.kind = QN_EVENT_JOB_WITHDRAWN, .want = &record->want});
    if (record->attempt) {
        qn_cluster_send(dispatch->cluster,
                        (QnMessage){.type = QN_MESSAGE_CANCEL, .ticket = record->attempt->ticket});
        record->attempt->record = NULL;
        step_attempt(record->attempt, QN_EVENT_STAY_CANCELLED);
    }
    record->attempt = NULL;
    qn_record_end(record, state, result);
    dispatch->on_change(record, true, dispatch->context);
}

static void fail(QnDispatch *dispatch, QnRecord *record, const GError *error)
{
    QnResult result = qn_result_of_error(error);
    qn_dispatch_end(dispatch, record, QN_FAILED, &result);
}

typedef struct {
    QnDispatch *dispatch;
    QnRecord *record;
    uint64_t ticket;
    bool is_snapshot;
    QnVersion *version; /* held while it is synced */
} Arrival;

static void acknowledge(const Arrival *arrival)
{
    if (arrival->is_snapshot)
        qn_cluster_send(arrival->dispatch->cluster,
                        (QnMessage){.type = QN_MESSAGE_SNAPSHOT_TAKEN, .ticket = arrival->ticket});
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
        fail(dispatch, record, error);
    else if (qn_record_is_complete(record))
        dispatch->on_change(record, true, dispatch->context);
    g_clear_pointer(&arrival->version, qn_version_release);
    qn_record_unref(record);
}

static QnVersion *version_for(const QnAttempt *attempt, uint32_t slot)
{
    const QnSlots *saves = &attempt->record->job->saves;
    for (uint32_t i = 0; i < saves->count; i++)
        if (saves->slots[i] == slot)
            return attempt->saves->pdata[i];
    return NULL;
}

static bool take_array(QnAttempt *attempt, const QnMessage *message, GError **error)
{
    QnDispatch *dispatch = attempt->dispatch;
    QnRecord *record = attempt->record;
    Arrival arrival = {dispatch, record, attempt->ticket, message->type == QN_MESSAGE_SNAPSHOT, NULL};
    g_autoptr(QnArena) arena = qn_arena_new();
    QnSlotArray array;
    if (!qn_message_read_array(message, arena, &array, error))
        return false;
    if (array.slot >= record->job->n_buffers)
        return qn_fail(error, QN_INTERNAL, "the node sent an array that the job does not have");
    if (arrival.is_snapshot && record->n_snapshots_in_all == MAX_SNAPSHOTS)
        return qn_fail(error, QN_NO_SPACE, "a job may emit %d snapshots at most", MAX_SNAPSHOTS);
    if (record->arrays->len == MAX_UNSAVED_ARRAYS)
        return qn_fail(error, QN_NO_SPACE, "the gateway cannot store the job's snapshots");

    QnVersion *version = arrival.is_snapshot ? NULL : version_for(attempt, array.slot);
    QnBlob **blob = &array.array.bytes.blob;
    if (*blob) {
        if (!(*blob = qn_files_adopt(dispatch->files, *blob, error)))
            return false;
        qn_arena_own(arena, *blob, (GDestroyNotify)qn_blob_unref);
        qn_record_ref(record)->n_unsynced++;
        dispatch->n_syncing++;
        arrival.version = version ? qn_version_hold(version) : NULL;
        qn_files_sync_later(dispatch->files, array.array.bytes, version ? &version->checksum : NULL,
                            on_synced, g_memdup2(&arrival, sizeof arrival));
    } else {
        acknowledge(&arrival);
        if (version)
            qn_extent_checksum(&array.array.bytes, &version->checksum, NULL);
    }
    attempt->n_results += !arrival.is_snapshot;
    record->download_ns += message->elapsed_ns;
    qn_record_add_array(record, g_steal_pointer(&arena), &array, arrival.is_snapshot, version);
    return true;
}

static void take_news(QnAttempt *attempt, const QnMessage *message)
{
    QnRecord *record = attempt->record;
    g_autoptr(GError) error = NULL;
    if (message->type == QN_MESSAGE_COMPILING && attempt->stay->is_staged)
        return;
    if (message->type != QN_MESSAGE_NEED)
        qn_record_start(record, message->type == QN_MESSAGE_STARTED ? message->elapsed_ns : 0);
    if (message->type == QN_MESSAGE_NEED) {
        if (qn_order_supply(attempt->dispatch->cluster, record, message, &error))
            return;
        qn_record_start(record, 0);
    } else if (message->type == QN_MESSAGE_LOG) {
        qn_record_log(record,
                      (QnBytes){g_bytes_get_data(message->body, NULL), g_bytes_get_size(message->body)});
    } else if (message->type == QN_MESSAGE_PROGRESS) {
        g_autoptr(QnArena) arena = qn_arena_new();
        QnProgress progress = {0};
        if (qn_decode(qn_code_progress, message->body, arena, &progress))
            qn_record_progress(record, &progress);
    } else if (message->type == QN_MESSAGE_SNAPSHOT || message->type == QN_MESSAGE_OUTPUT) {
        take_array(attempt, message, &error);
    }
    if (error)
        fail(attempt->dispatch, record, error);
    else
        attempt->dispatch->on_change(record, message->type == QN_MESSAGE_SNAPSHOT,
                                     attempt->dispatch->context);
}

/* A job that had not begun does not pay for a lost node, unless that happens so often that its arrays may be
 * the cause. */
static bool may_try_again(QnRecord *record)
{
    return (record->state == QN_QUEUED && ++record->false_starts <= MAX_FALSE_STARTS) ||
           ++record->losses <= record->job->retries;
}

static uint32_t count_results(const QnJob *job)
{
    uint32_t count = job->outputs.count;
    for (uint32_t i = 0; i < job->saves.count; i++)
        count += !qn_slots_contain(&job->outputs, job->saves.slots[i]);
    return count;
}

static void take_result(const QnAttempt *attempt, QnResult result)
{
    QnDispatch *dispatch = attempt->dispatch;
    QnRecord *record = attempt->record;
    if (result.code == QN_NODE_LOST && dispatch->is_stopping)
        return;
    if (result.code == QN_NODE_LOST && may_try_again(record)) {
        qn_dispatch_add(dispatch, record);
        dispatch->on_change(record, false, dispatch->context);
        return;
    }
    if (result.code == QN_OK && attempt->n_results != count_results(record->job))
        result = (QnResult){.code = QN_INTERNAL, .detail = "the node did not send all the job's outputs"};
    qn_record_start(record, 0);
    qn_dispatch_end(dispatch, record, result.code == QN_OK ? QN_SUCCEEDED : QN_FAILED, &result);
}

static void end_attempt(QnAttempt *attempt, const QnMessage *message)
{
    QnRecord *record = qn_record_of(attempt->stay->want);
    g_autoptr(QnArena) arena = qn_arena_new();
    QnResult result = qn_order_read_result(record, message, arena);
    attempt->device->job_bytes -= attempt->memory_bytes;
    record->attempt = NULL;
    /* A job that only waited behind another had no part in the loss of its node. */
    bool was_bystander =
        result.code == QN_NODE_LOST && attempt->stay->is_staged && record->state == QN_QUEUED;
    if (attempt->record && (result.was_recalled || was_bystander)) {
        record->placement = (QnPlacement){0};
        step_attempt(attempt, QN_EVENT_STAY_RETURNED);
    } else {
        step(attempt->dispatch, (QnEvent){.kind = QN_EVENT_STAY_LEFT,
                                          .stay = attempt->stay,
                                          .costs = result.code == QN_OK ? &result.costs : NULL});
        if (attempt->record)
            take_result(attempt, result);
    }
    g_clear_pointer(&attempt->saves, g_ptr_array_unref);
    qn_record_unref(record);
    g_free(attempt);
}

static void on_message(const QnMessage *message, void *context)
{
    QnAttempt *attempt = context;
    if (message->type == QN_MESSAGE_DONE) {
        end_attempt(attempt, message);
        return;
    }
    if (message->type == QN_MESSAGE_COMPILING || message->type == QN_MESSAGE_STARTED)
        step_attempt(attempt,
                     message->type == QN_MESSAGE_STARTED ? QN_EVENT_STAY_STARTED : QN_EVENT_STAY_PARKED);
    if (message->type == QN_MESSAGE_STARTED && attempt->record && !attempt->memory_bytes) {
        attempt->memory_bytes = qn_job_footprint(attempt->record->job).own_bytes;
        attempt->device->job_bytes += attempt->memory_bytes;
    }
    if (attempt->record)
        take_news(attempt, message);
}

static void on_device(const QnNodeDevice *device, bool is_open, void *context)
{
    QnDispatch *dispatch = context;
    step(dispatch, (QnEvent){.kind = is_open && !dispatch->is_stopping ? QN_EVENT_DEVICE_OPENED
                                                                       : QN_EVENT_DEVICE_CLOSED,
                             .device = &device->inventory});
}

static void on_block(QnNode *node, const QnBlockState *block, void *context)
{
    for (uint32_t i = 0; i < node->n_devices; i++)
        step(
            context,
            (QnEvent){.kind = QN_EVENT_BLOCK_CHANGED, .device = &node->devices[i].inventory, .block = block});
}

static bool may_emulate(const QnDemand *demand, const void *cluster)
{
    return qn_fit_may_emulate(cluster, demand);
}

QnDispatch *qn_dispatch_new(QnCluster *cluster, QnFiles *files, QnCatalog *catalog,
                            void (*on_change)(QnRecord *, bool is_urgent, void *context), void *context)
{
    QnDispatch *dispatch = g_new0(QnDispatch, 1);
    *dispatch = (QnDispatch){.cluster = cluster,
                             .files = files,
                             .catalog = catalog,
                             .placer = qn_placer_new(may_emulate, cluster),
                             .on_change = on_change,
                             .context = context};
    qn_cluster_watch(cluster,
                     (QnClusterWatch){.on_device = on_device, .on_block = on_block, .context = dispatch});
    return dispatch;
}

void qn_dispatch_stop(QnDispatch *dispatch)
{
    dispatch->is_stopping = true;
    const GPtrArray *nodes = qn_cluster_nodes(dispatch->cluster);
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        for (uint32_t j = 0; j < node->n_devices; j++)
            on_device(&node->devices[j], false, dispatch);
    }
}

void qn_dispatch_settle(QnDispatch *dispatch)
{
    while (dispatch->n_syncing > 0)
        g_main_context_iteration(NULL, TRUE);
}

void qn_dispatch_free(QnDispatch *dispatch)
{
    g_clear_handle_id(&dispatch->alarm, g_source_remove);
    qn_placer_free(dispatch->placer);
    g_free(dispatch);
}

QnPreview qn_dispatch_preview(const QnDispatch *dispatch, const QnRecord *record)
{
    return qn_placer_preview(dispatch->placer, now_ns(), &record->want);
}

char *qn_dispatch_explain(const QnDispatch *dispatch, const QnRecord *record)
{
    if (record->attempt)
        return g_strdup_printf(record->attempt->stay->is_staged ? "%s, which is busy; it is next there"
                                                                : "its start on %s",
                               record->placement.device);
    QnPreview preview = qn_dispatch_preview(dispatch, record);
    if (preview.passes_over_idle)
        return g_strdup_printf("%s, which is busy but should finish it sooner than any that is idle",
                               preview.device->id);
    g_autofree char *wanted = qn_demand_describe(&record->want.demand);
    return g_strdup_printf("%s; %s", wanted, preview.device ? "all are busy" : "none is up");
}
