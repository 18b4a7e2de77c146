#include "scheduler/choice.h"

/* The lines of a lane that are looked at: when a device is idle, and when a job could only be staged. */
enum { WIDE_WINDOW = 16, NARROW_WINDOW = 2 };
/* A line is passed for an advantage so much greater, and for at most so many times its own job's run. */
#define WORTHWHILE 1.2
enum { MAX_PASSED_RUNS = 100 };
/* Brief jobs are staged many at a time, and so share their messages and wake-ups. */
enum { MAX_BRIEF_STAYS = 64, BRIEF_QUEUE_NS = 8 * 1000 * 1000 };

/* The first in order of the jobs at the gateway that might want that device, or NULL. */
static const QnWant *first_waiting(const QnScene *scene, const QnDeviceInventory *device)
{
    const GPtrArray *lists[] = {scene->backlog.lanes,
                                g_hash_table_lookup(scene->backlog.places, device->node),
                                g_hash_table_lookup(scene->backlog.places, device->id)};
    const QnWant *first = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (guint j = 0; lists[i] && j < lists[i]->len; j++) {
            const QnLane *lane = lists[i]->pdata[j];
            const QnWant *want = qn_line_first(g_tree_node_key(g_tree_node_first(lane->lines)));
            if ((!first || qn_want_compare(want, first) < 0) && qn_demand_match(&lane->demand, device))
                first = want;
        }
    }
    return first;
}

/* Whether a more urgent job has not yet started, and might want that device when it is next free. In a line
 * of brief jobs an older one counts too: it may need the line to be short, and would never find it so. */
static bool is_outranked(const QnScene *scene, const QnWant *want, const QnStation *station)
{
    const QnDeviceInventory *device = station->device;
    for (GTreeNode *node = g_tree_node_first(scene->fleet.staged); node; node = g_tree_node_next(node)) {
        const QnStay *stay = g_tree_node_key(node);
        if (stay->want->priority <= want->priority)
            break;
        if (qn_demand_match(&stay->want->demand, device))
            return true;
    }
    if (!station->current->is_started && station->current->want->priority > want->priority)
        return true;
    const QnWant *first = first_waiting(scene, device);
    return first &&
           (station->stays.length == 1 ? first->priority > want->priority : qn_want_compare(first, want) < 0);
}

static bool has_place(const QnOffer *offer)
{
    const QnStation *station = offer->station;
    return station->stays.length == 1 ||
           (offer->is_brief && station->stays.length < MAX_BRIEF_STAYS && offer->wait_ns <= BRIEF_QUEUE_NS);
}

/* A staged job holds its node's memory, and one that had to wait for that would hold up the node's other
 * devices. */
bool qn_may_send(const QnScene *scene, const QnWant *want, const QnOffer *offer)
{
    const QnStation *station = offer->station;
    return qn_station_is_idle_for(station, want) ||
           (station->current && has_place(offer) &&
            want->demand.total_bytes + station->held_bytes <= station->device->home->memory_bytes / 2 &&
            !is_outranked(scene, want, station));
}

/* How long the devices that a held line waits for will be at the work that waits for them. */
static double backlog_ns(const QnScene *scene, const QnHeldLine *held)
{
    const QnOffer *best = &held->forecast.best;
    bool is_for_pool = best->station->pool != held->forecast.idle.station->pool;
    double work_ns = -(double)best->run_ns;
    for (guint i = 0; i < scene->held->len; i++) {
        const QnHeldLine *other = &g_array_index(scene->held, QnHeldLine, i);
        const QnOffer *rival = &other->forecast.best;
        if (is_for_pool ? rival->station->pool == best->station->pool : rival->station == best->station)
            work_ns += other->n_jobs * (double)rival->run_ns;
    }
    return work_ns / qn_offer_breadth(&scene->fleet, qn_line_first(held->line), best, &held->forecast.idle);
}

/* Whatever was predicted, no job waits beside an idle device for longer than it would have taken there. */
static bool has_lost_patience(const QnScene *scene, const QnHeldLine *held)
{
    const QnOffer *idle = &held->forecast.idle;
    return scene->now_ns - MAX(held->line->moved_ns, idle->station->idle_since_ns) >= idle->delay_ns;
}

static QnChoice choose_help(const QnScene *scene, guint first_held)
{
    QnChoice choice = {0};
    double least_slowdown = 0;
    for (guint i = first_held; i < scene->held->len; i++) {
        const QnHeldLine *held = &g_array_index(scene->held, QnHeldLine, i);
        const QnOffer *best = &held->forecast.best, *idle = &held->forecast.idle;
        if (!idle->station)
            continue;
        if (has_lost_patience(scene, held))
            return (QnChoice){qn_line_first(held->line), *idle};
        double slowdown = ((double)idle->run_ns + (double)idle->prepare_ns / held->line->wants.length) /
                          (double)(best->run_ns + 1);
        if ((!choice.want || slowdown < least_slowdown) &&
            (double)idle->delay_ns <= (double)best->delay_ns + backlog_ns(scene, held)) {
            choice = (QnChoice){held->line->wants.tail->data, *idle};
            least_slowdown = slowdown;
        }
    }
    return choice;
}

/* How many times as long the job would run on the best of the other pools; 0 if no other suits it. */
static double advantage(const QnScene *scene, const QnWant *want, const QnPool *own)
{
    QnDemand sort = qn_demand_sort(&want->line->lane->demand);
    int64_t least_ns = INT64_MAX;
    for (guint i = 0; i < scene->fleet.pools->len; i++) {
        const QnPool *pool = scene->fleet.pools->pdata[i];
        GTreeNode *first = pool == own ? NULL : g_tree_node_first(pool->stations);
        if (first && qn_demand_match(&sort, ((QnStation *)g_tree_node_key(first))->device))
            least_ns = MIN(least_ns, qn_history_estimate(scene->history, want, pool->model).run_ns);
    }
    return least_ns == INT64_MAX
               ? 0
               : (double)least_ns /
                     (double)(qn_history_estimate(scene->history, want, own->model).run_ns + 1);
}

static QnWant *find_strength(const QnScene *scene, const QnWant *first, const QnPool *pool)
{
    QnWant *best = NULL;
    double most = advantage(scene, first, pool);
    GTreeNode *node = g_tree_node_first(first->line->lane->lines);
    for (int n = 0; node && most > 0 && n < 2 * WIDE_WINDOW; n++, node = g_tree_node_next(node)) {
        QnWant *want = qn_line_first(g_tree_node_key(node));
        double own =
            want->priority == first->priority && !qn_want_is_part(want) ? advantage(scene, want, pool) : 0;
        if (own > WORTHWHILE * most) {
            most = own;
            best = want;
        }
    }
    return best;
}

/* Unlike devices get more done if each takes the work at which it is furthest ahead of the others. So a line
 * may be passed by another of its lane and priority, until it has stood still for too long. */
static QnChoice play_to_strengths(QnScene *scene, QnChoice choice)
{
    const QnLine *line = choice.want->line;
    const QnStation *station = choice.offer.station;
    bool may_pass = g_tree_nnodes(line->lane->lines) > 1 && !qn_want_is_part(choice.want) &&
                    (scene->now_ns - line->moved_ns) / MAX_PASSED_RUNS < choice.offer.run_ns;
    QnWant *want = may_pass ? find_strength(scene, choice.want, station->pool) : NULL;
    if (!want)
        return choice;
    want->demand.may_emulate = line->lane->demand.may_emulate;
    QnDemand here = want->demand;
    here.selector.id = station->device->id;
    QnOffer offer = qn_forecast(&scene->fleet, scene->history, scene->now_ns, want, &here, NULL).best;
    if (!offer.station || !qn_may_send(scene, want, &offer))
        return choice;
    QnOffer best = qn_forecast(&scene->fleet, scene->history, scene->now_ns, want, &want->demand, NULL).best;
    double line_ns = (double)best.run_ns * (want->line->wants.length - 1) /
                     qn_offer_breadth(&scene->fleet, want, &best, &offer);
    return (double)offer.delay_ns <= (double)best.delay_ns + line_ns ? (QnChoice){want, offer} : choice;
}

static void gather_lanes(QnScene *scene, const char *const *places, size_t n_places)
{
    g_ptr_array_set_size(scene->lanes, 0);
    g_ptr_array_set_size(scene->cursors, 0);
    g_array_set_size(scene->held, 0);
    qn_backlog_list(&scene->backlog, NULL, scene->lanes);
    for (size_t i = 0; i < n_places; i++)
        qn_backlog_list(&scene->backlog, places[i], scene->lanes);
    for (guint i = 0; i < scene->lanes->len; i++)
        g_ptr_array_add(scene->cursors, g_tree_node_first(((QnLane *)scene->lanes->pdata[i])->lines));
}

/* The cursor whose line comes first, or NULL at the end. */
static GTreeNode **next_cursor(const QnScene *scene)
{
    GTreeNode **cursors = (GTreeNode **)scene->cursors->pdata, **first = NULL;
    for (GTreeNode **cursor = cursors; cursor < cursors + scene->cursors->len; cursor++)
        if (*cursor && (!first || qn_want_compare(qn_line_first(g_tree_node_key(*cursor)),
                                                  qn_line_first(g_tree_node_key(*first))) < 0))
            first = cursor;
    return first;
}

/* Whether enough of a lane has been seen. Lines too large for the idle devices do not hide those that fit. */
static bool close_window(QnScene *scene, const QnLine *last)
{
    uint32_t n_lines = 0;
    double n_jobs = 0;
    bool any_could_start = false;
    QnHeldLine *all = (QnHeldLine *)scene->held->data, *end = all + scene->held->len;
    for (const QnHeldLine *held = all; held < end; held++) {
        if (held->line->lane == last->lane) {
            n_lines++;
            n_jobs += held->n_jobs;
            any_could_start |= held->forecast.idle.station != NULL;
        }
    }
    if (n_lines < (scene->fleet.n_idle ? WIDE_WINDOW : NARROW_WINDOW))
        return false;
    if (scene->fleet.n_idle && !any_could_start &&
        qn_forecast(&scene->fleet, scene->history, scene->now_ns, qn_line_first(last), &last->lane->demand,
                    NULL)
            .idle.station) {
        g_array_set_size(scene->held, scene->held->len - 1);
        return false;
    }
    for (QnHeldLine *held = all; held < end; held++)
        if (held->line->lane == last->lane)
            held->n_jobs *= (double)last->lane->n_wants / n_jobs;
    return true;
}

QnChoice qn_choose(QnScene *scene, const char *const *places, size_t n_places)
{
    gather_lanes(scene, places, n_places);
    guint first_held = 0; /* at the priority that has been reached */
    int64_t priority = INT64_MAX;
    for (GTreeNode **cursor; (cursor = next_cursor(scene));) {
        QnLine *line = g_tree_node_key(*cursor);
        QnWant *want = qn_line_first(line);
        if (want->priority < priority) {
            QnChoice help = choose_help(scene, first_held);
            if (help.want)
                return help;
            priority = want->priority;
            first_held = scene->held->len;
        }
        want->demand.may_emulate = line->lane->demand.may_emulate;
        QnHeldLine held = {
            line, qn_forecast(&scene->fleet, scene->history, scene->now_ns, want, &want->demand, NULL),
            line->wants.length};
        const QnOffer *best = &held.forecast.best;
        if (best->station && qn_may_send(scene, want, best))
            return play_to_strengths(scene, (QnChoice){want, *best});
        *cursor = g_tree_node_next(*cursor);
        if (!best->station) {
            if (!qn_forecast(&scene->fleet, scene->history, scene->now_ns, want, &line->lane->demand, NULL)
                     .best.station)
                *cursor = NULL;
            continue;
        }
        g_array_append_val(scene->held, held);
        if (close_window(scene, line))
            *cursor = NULL;
    }
    return choose_help(scene, first_held);
}
