#include "scheduler/placer.h"

#include "scheduler/choice.h"

enum {
    MIN_ALARM_NS = 2 * 1000 * 1000,
    MAX_ALARM_NS = 1000 * 1000 * 1000,
    ALARM_NS_PER_ITEM =
        20 * 1000, /* so that alarms take a bounded share of the time, however large the cluster */
    RECALL_NS = 1000 * 1000,
    RECALL_WITH_UPLOADS_NS = 50 * 1000 * 1000,
};

struct QnPlacer {
    QnScene scene;
    QnEmulationRule may_emulate;
    const void *context;
    GArray *actions; /* of the step in progress */
    int64_t news_ns; /* when an event other than an alarm last came */
    int64_t alarm_ns;
};

QnPlacer *qn_placer_new(QnEmulationRule may_emulate, const void *context)
{
    QnPlacer *placer = g_new(QnPlacer, 1);
    *placer = (QnPlacer){.scene = {.history = qn_history_new(),
                                   .lanes = g_ptr_array_new(),
                                   .cursors = g_ptr_array_new(),
                                   .held = g_array_new(FALSE, FALSE, sizeof(QnHeldLine))},
                         .may_emulate = may_emulate,
                         .context = context,
                         .alarm_ns = INT64_MAX};
    qn_fleet_init(&placer->scene.fleet);
    qn_backlog_init(&placer->scene.backlog);
    return placer;
}

void qn_placer_free(QnPlacer *placer)
{
    QnScene *scene = &placer->scene;
    qn_fleet_clear(&scene->fleet);
    qn_backlog_clear(&scene->backlog);
    qn_history_free(scene->history);
    g_ptr_array_unref(scene->lanes);
    g_ptr_array_unref(scene->cursors);
    g_array_unref(scene->held);
    g_free(placer);
}

static void apply_emulation_rule(const QnPlacer *placer, QnDemand *demand)
{
    demand->may_emulate =
        demand->language == QN_LANGUAGE_CUDA && placer->may_emulate(demand, placer->context);
}

static void send_stay(QnPlacer *placer, QnWant *want, const QnOffer *offer)
{
    QnScene *scene = &placer->scene;
    QnStation *station = offer->station;
    QnStay *stay = g_new(QnStay, 1);
    *stay = (QnStay){.want = want,
                     .device = station->device,
                     .target = offer->target,
                     .station = station,
                     .predicted_ns = offer->prepare_ns + offer->run_ns};
    qn_fleet_add_stay(&scene->fleet, scene->now_ns, stay);
    qn_history_note_sent(scene->history, want, station->pool->model, station->device);
    g_array_append_vals(placer->actions, &(QnAction){QN_ACTION_SEND, stay}, 1);
}

static void recall(QnPlacer *placer, QnStay *stay)
{
    stay->is_recalled = true;
    qn_fleet_review(&placer->scene.fleet, placer->scene.now_ns, stay->station);
    g_array_append_vals(placer->actions, &(QnAction){QN_ACTION_RECALL, stay}, 1);
}

static void settle(QnPlacer *placer, const char *const *places, size_t n_places)
{
    QnScene *scene = &placer->scene;
    for (QnChoice choice;
         !qn_backlog_is_empty(&scene->backlog) && (choice = qn_choose(scene, places, n_places)).want;) {
        qn_backlog_remove(&scene->backlog, scene->now_ns, choice.want);
        send_stay(placer, choice.want, &choice.offer);
    }
}

static void settle_at(QnPlacer *placer, const QnDeviceInventory *device)
{
    settle(placer, (const char *[]){device->node, device->id}, 2);
}

/* No job is left staged where it could start ahead of a more urgent one. */
static void recall_outranked(QnPlacer *placer, const QnWant *want)
{
    g_autoptr(GSList) outranked = NULL;
    for (GTreeNode *node = g_tree_node_last(placer->scene.fleet.staged); node;
         node = g_tree_node_previous(node)) {
        QnStay *stay = g_tree_node_key(node);
        if (stay->want->priority >= want->priority)
            break;
        if (qn_demand_match(&want->demand, stay->device))
            outranked = g_slist_prepend(outranked, stay);
    }
    for (const GSList *link = outranked; link; link = link->next)
        recall(placer, link->data);
}

static QnForecast forecast(QnScene *scene, const QnWant *want, const QnStation *except)
{
    return qn_forecast(&scene->fleet, scene->history, scene->now_ns, want, &want->demand, except);
}

static void take_want(QnPlacer *placer, QnWant *want)
{
    QnScene *scene = &placer->scene;
    apply_emulation_rule(placer, &want->demand);
    if (qn_backlog_is_empty(&scene->backlog)) {
        QnOffer best = forecast(scene, want, NULL).best;
        if (best.station && best.station->is_idle) {
            send_stay(placer, want, &best);
            return;
        }
    }
    qn_backlog_add(&scene->backlog, scene->now_ns, want);
    want->line->lane->demand.may_emulate = want->demand.may_emulate;
    const char *place = qn_demand_place(&want->demand);
    settle(placer, &place, place != NULL);
    const QnAction *last =
        placer->actions->len ? &g_array_index(placer->actions, QnAction, placer->actions->len - 1) : NULL;
    if (!last || last->stay->want != want || last->stay->is_staged)
        recall_outranked(placer, want);
}

/* A move must gain a good deal, as the job's arrays travel again. */
static bool is_stranded(QnScene *scene, const QnStay *stay)
{
    const QnStation *station = stay->station;
    const QnStay *current = station->current;
    if (scene->fleet.n_idle == 0 && scene->now_ns < current->begun_ns + current->predicted_ns)
        return false;
    int64_t wait_ns = qn_station_due_ns(station, scene->now_ns) - scene->now_ns;
    QnOffer offer = forecast(scene, stay->want, station).best;
    int64_t run_ns = qn_history_estimate(scene->history, stay->want, station->pool->model).run_ns;
    int64_t margin_ns = stay->want->upload_bytes ? RECALL_WITH_UPLOADS_NS : RECALL_NS;
    return offer.station && offer.delay_ns + offer.wait_ns + margin_ns < wait_ns - wait_ns / 8 + run_ns;
}

static void recall_stranded(QnPlacer *placer)
{
    QnScene *scene = &placer->scene;
    g_autoptr(GSList) stranded = NULL;
    uint32_t n_left = MAX(scene->fleet.n_idle, 1);
    for (GTreeNode *node = g_tree_node_first(scene->fleet.staged); node && n_left;
         node = g_tree_node_next(node)) {
        if (is_stranded(scene, g_tree_node_key(node))) {
            stranded = g_slist_prepend(stranded, g_tree_node_key(node));
            n_left--;
        }
    }
    for (const GSList *link = stranded; link; link = link->next)
        recall(placer, link->data);
}

/* Whether a job's end is kept waiting by a part that a device known to be far faster would finish first, even
 * by starting again. */
static bool is_straggler(QnScene *scene, const QnStay *stay, QnOffer *offer)
{
    if (stay->is_recalled || stay->is_staged || stay->want->was_taken_over)
        return false;
    const QnStation *station = stay->station;
    int64_t left_ns = stay == station->current && stay->is_started
                          ? qn_station_due_ns(station, scene->now_ns) - scene->now_ns
                          : stay->predicted_ns;
    *offer = forecast(scene, stay->want, station).best;
    return offer->station && offer->station->pool != station->pool && offer->delay_ns < left_ns &&
           2 * offer->run_ns < MAX(stay->predicted_ns, scene->now_ns - stay->begun_ns) &&
           qn_history_estimate(scene->history, stay->want, offer->station->pool->model).is_known &&
           qn_may_send(scene, stay->want, offer);
}

static void take_over_stragglers(QnPlacer *placer)
{
    QnScene *scene = &placer->scene;
    for (const GList *link = scene->fleet.parts.head; link; link = link->next) {
        QnStay *stay = link->data;
        QnOffer offer;
        if (!is_straggler(scene, stay, &offer))
            continue;
        qn_history_note_given_up(scene->history, stay->want, stay->station->pool->model,
                                 stay->is_started ? scene->now_ns - stay->begun_ns : 0);
        stay->is_recalled = stay->want->was_taken_over = true;
        g_array_append_vals(placer->actions, &(QnAction){QN_ACTION_ABANDON, stay}, 1);
        send_stay(placer, stay->want, &offer);
    }
}

static bool may_have_stragglers(const QnFleet *fleet)
{
    return fleet->parts.length > 0 && fleet->pools->len > 1;
}

static void review_lanes(QnPlacer *placer, const char *place)
{
    GPtrArray *lanes = placer->scene.lanes;
    g_ptr_array_set_size(lanes, 0);
    qn_backlog_list(&placer->scene.backlog, place, lanes);
    for (guint i = 0; i < lanes->len; i++)
        apply_emulation_rule(placer, &((QnLane *)lanes->pdata[i])->demand);
    settle(placer, &place, place != NULL);
}

static void take_alarm(QnPlacer *placer)
{
    g_autofree const char **names =
        (const char **)g_hash_table_get_keys_as_array(placer->scene.backlog.places, NULL);
    g_auto(GStrv) places = g_strdupv((char **)names);
    review_lanes(placer, NULL);
    for (char **place = places; *place; place++)
        review_lanes(placer, *place);
    recall_stranded(placer);
    if (may_have_stragglers(&placer->scene.fleet))
        take_over_stragglers(placer);
}

static void take_leave(QnPlacer *placer, const QnEvent *event)
{
    QnScene *scene = &placer->scene;
    QnStay *stay = event->stay;
    QnStay left = *stay;
    bool is_open = stay->station->is_open;
    if (event->costs && !stay->want->was_taken_over) {
        qn_history_learn(scene->history, stay->want, stay->station->pool->model, stay->device->home->host,
                         event->costs);
        qn_pool_learn(stay->station->pool, event->costs);
    }
    qn_fleet_remove_stay(&scene->fleet, scene->now_ns, stay);
    if (event->kind == QN_EVENT_STAY_RETURNED) {
        qn_backlog_add(&scene->backlog, scene->now_ns, left.want);
        apply_emulation_rule(placer, &left.want->line->lane->demand);
        recall_outranked(placer, left.want);
    }
    if (is_open || event->kind == QN_EVENT_STAY_RETURNED)
        settle_at(placer, left.device);
}

static void take_news(QnPlacer *placer, const QnEvent *event)
{
    QnStay *stay = event->stay;
    stay->is_started |= event->kind == QN_EVENT_STAY_STARTED;
    stay->is_recalled |= event->kind == QN_EVENT_STAY_CANCELLED;
    if (event->kind != QN_EVENT_STAY_CANCELLED)
        stay->is_parked = event->kind == QN_EVENT_STAY_PARKED;
    qn_fleet_review(&placer->scene.fleet, placer->scene.now_ns, stay->station);
    settle_at(placer, stay->device);
}

/* Alarms grow rarer while nothing else happens. */
static void set_alarm(QnPlacer *placer)
{
    const QnScene *scene = &placer->scene;
    int64_t n_items = g_tree_nnodes(scene->fleet.staged) + (int64_t)g_hash_table_size(scene->backlog.places);
    n_items += may_have_stragglers(&scene->fleet) ? scene->fleet.parts.length : 0;
    int64_t after_ns = CLAMP((scene->now_ns - placer->news_ns) / 4, MIN_ALARM_NS, MAX_ALARM_NS);
    if (n_items == 0 && qn_backlog_is_empty(&scene->backlog))
        placer->alarm_ns = INT64_MAX;
    else
        placer->alarm_ns = MIN(placer->alarm_ns, scene->now_ns + after_ns + n_items * ALARM_NS_PER_ITEM);
}

void qn_placer_step(QnPlacer *placer, int64_t now_ns, const QnEvent *event, GArray *actions)
{
    QnScene *scene = &placer->scene;
    scene->now_ns = now_ns;
    placer->actions = actions;
    placer->news_ns = event->kind == QN_EVENT_ALARM ? placer->news_ns : now_ns;
    switch (event->kind) {
    case QN_EVENT_JOB_READY:
        take_want(placer, event->want);
        break;
    case QN_EVENT_JOB_WITHDRAWN:
        qn_backlog_remove(&scene->backlog, now_ns, event->want);
        break;
    case QN_EVENT_DEVICE_OPENED:
        qn_fleet_open(&scene->fleet, now_ns, event->device);
        review_lanes(placer, NULL);
        settle_at(placer, event->device);
        break;
    case QN_EVENT_DEVICE_CLOSED:
        qn_fleet_close(&scene->fleet, event->device);
        break;
    case QN_EVENT_BLOCK_CHANGED:
        qn_fleet_note_block(&scene->fleet, event->device, event->block);
        break;
    case QN_EVENT_STAY_PARKED:
    case QN_EVENT_STAY_STARTED:
    case QN_EVENT_STAY_CANCELLED:
        take_news(placer, event);
        break;
    case QN_EVENT_STAY_LEFT:
    case QN_EVENT_STAY_RETURNED:
        take_leave(placer, event);
        break;
    case QN_EVENT_ALARM:
        placer->alarm_ns = INT64_MAX;
        take_alarm(placer);
        break;
    }
    set_alarm(placer);
}

int64_t qn_placer_alarm_ns(const QnPlacer *placer)
{
    return placer->alarm_ns;
}

void qn_placer_cut(const QnPlacer *placer, const QnCutting *cutting, GArray *sizes)
{
    qn_cut(&placer->scene.fleet, placer->scene.history, cutting, sizes);
}

QnPreview qn_placer_preview(QnPlacer *placer, int64_t now_ns, const QnWant *want)
{
    QnDemand demand = want->demand;
    apply_emulation_rule(placer, &demand);
    QnForecast found = qn_forecast(&placer->scene.fleet, placer->scene.history, now_ns, want, &demand, NULL);
    return (QnPreview){found.best.station ? found.best.station->device : NULL, found.best.target,
                       found.idle.station && found.idle.station != found.best.station};
}
