#include "jobs/dispatcher.h"

#include "cluster/fit.h"

enum { N_BACKGROUND_THREADS = 4, CUT_RETRY_MS = 1000 };

static int64_t now_ns(void)
{
    return 1000 * g_get_monotonic_time();
}

static gboolean on_alarm(void *context)
{
    ((QnDispatch *)context)->alarm = 0;
    qn_dispatch_step(context, (QnEvent){.kind = QN_EVENT_ALARM});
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

void qn_dispatch_step(QnDispatch *dispatch, QnEvent event)
{
    g_autoptr(GArray) actions = g_array_new(FALSE, FALSE, sizeof(QnAction));
    qn_placer_step(dispatch->placer, now_ns(), &event, actions);
    for (guint i = 0; i < actions->len; i++) {
        const QnAction *action = &g_array_index(actions, QnAction, i);
        QnAttempt *attempt = action->stay->owner;
        if (action->kind == QN_ACTION_SEND)
            qn_attempt_start(dispatch, action->stay);
        else if (action->kind == QN_ACTION_ABANDON)
            qn_attempt_abandon(attempt);
        else
            qn_cluster_send(dispatch->cluster,
                            (QnMessage){.type = QN_MESSAGE_RECALL, .ticket = attempt->ticket});
    }
    set_alarm(dispatch);
}

static gboolean on_cut_later(void *context);

static void cut_later(QnDispatch *dispatch, guint delay_ms)
{
    g_clear_handle_id(&dispatch->cut_later, g_source_remove);
    if (dispatch->uncut.length > 0 && !dispatch->is_stopping)
        dispatch->cut_later = g_timeout_add(delay_ms, on_cut_later, dispatch);
}

static void cut(QnDispatch *dispatch, QnRecord *record)
{
    if (dispatch->is_stopping || !qn_parts_start(dispatch, record)) {
        record->uncut_link.data = record;
        g_queue_push_tail_link(&dispatch->uncut, &record->uncut_link);
        if (!dispatch->cut_later)
            cut_later(dispatch, CUT_RETRY_MS);
    }
}

static void take_uncut(QnDispatch *dispatch, QnRecord *record)
{
    g_queue_unlink(&dispatch->uncut, &record->uncut_link);
    record->uncut_link.data = NULL;
}

static gboolean on_cut_later(void *context)
{
    QnDispatch *dispatch = context;
    dispatch->cut_later = 0;
    for (guint n = dispatch->uncut.length; n > 0 && dispatch->uncut.length > 0; n--) {
        QnRecord *record = g_queue_peek_head(&dispatch->uncut);
        take_uncut(dispatch, record);
        cut(dispatch, record);
    }
    return G_SOURCE_REMOVE;
}

void qn_dispatch_add(QnDispatch *dispatch, QnRecord *record)
{
    qn_record_queue(record);
    if (record->job->split)
        cut(dispatch, record);
    else
        qn_dispatch_step(dispatch, (QnEvent){.kind = QN_EVENT_JOB_READY, .want = &record->want});
}

void qn_dispatch_withdraw(QnDispatch *dispatch, QnWant *want, QnAttempt *attempt)
{
    if (want->line)
        qn_dispatch_step(dispatch, (QnEvent){.kind = QN_EVENT_JOB_WITHDRAWN, .want = want});
    if (attempt) {
        qn_attempt_abandon(attempt);
        qn_dispatch_step(dispatch, (QnEvent){.kind = QN_EVENT_STAY_CANCELLED, .stay = attempt->stay});
    }
}

void qn_dispatch_end(QnDispatch *dispatch, QnRecord *record, QnState state, const QnResult *result)
{
    if (record->uncut_link.data)
        take_uncut(dispatch, record);
    else if (record->parts)
        qn_parts_withdraw(record);
    else
        qn_dispatch_withdraw(dispatch, &record->want, record->attempt);
    qn_record_end(record, state, result);
    dispatch->on_change(record, true, dispatch->context);
}

void qn_dispatch_fail(QnDispatch *dispatch, QnRecord *record, const GError *error)
{
    QnResult result = qn_result_of_error(error);
    qn_dispatch_end(dispatch, record, QN_FAILED, &result);
}

/* Split jobs are cut once the rest of the node's devices have opened too. */
static void on_device(const QnNodeDevice *device, bool is_open, void *context)
{
    QnDispatch *dispatch = context;
    qn_dispatch_step(dispatch, (QnEvent){.kind = is_open && !dispatch->is_stopping ? QN_EVENT_DEVICE_OPENED
                                                                                   : QN_EVENT_DEVICE_CLOSED,
                                         .device = &device->inventory});
    if (is_open)
        cut_later(dispatch, 0);
}

static void on_block(QnNode *node, const QnBlockState *block, void *context)
{
    for (uint32_t i = 0; i < node->n_devices; i++)
        qn_dispatch_step(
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
                             .background = qn_background_new(N_BACKGROUND_THREADS),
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
    g_clear_pointer(&dispatch->background, qn_background_free);
    while (dispatch->n_syncing > 0)
        g_main_context_iteration(NULL, TRUE);
}

void qn_dispatch_free(QnDispatch *dispatch)
{
    g_clear_handle_id(&dispatch->alarm, g_source_remove);
    g_clear_handle_id(&dispatch->cut_later, g_source_remove);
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
        return g_strdup_printf(record->attempt->stay->is_staged ? "%s, which is busy; it is in line there"
                                                                : "its start on %s",
                               record->placement.device);
    for (uint32_t i = 0; i < record->n_parts; i++)
        if (record->part_states[i].placement.device)
            return g_strdup_printf("its first part's turn on %s", record->part_states[i].placement.device);
    QnPreview preview = qn_dispatch_preview(dispatch, record);
    if (preview.passes_over_idle)
        return g_strdup_printf("%s, which is busy but should finish it sooner than any that is idle",
                               preview.device->id);
    g_autofree char *wanted = qn_demand_describe(&record->want.demand);
    return g_strdup_printf("%s; %s", wanted, preview.device ? "all are busy" : "none is up");
}
