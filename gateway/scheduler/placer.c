#include "scheduler/placer.h"

#include <string.h>

enum { MAX_PARKED = 8 };

typedef struct {
    const QnDeviceInventory *device;
    bool is_open;
    uint32_t n_active, n_parked;
} Station;

/* Waiting jobs with one and the same demand: if the first cannot be placed, none can. */
typedef struct {
    QnDemand demand;
    GTree *wants;
} Line;

struct QnPlacer {
    GArray *stations; /* by device id */
    GHashTable *lines;
};

int qn_want_compare(const void *a, const void *b)
{
    const QnWant *first = a, *second = b;
    if (first->priority != second->priority)
        return first->priority > second->priority ? -1 : 1;
    return (first->id > second->id) - (first->id < second->id);
}

static guint demand_hash(const void *key)
{
    const QnDemand *demand = key;
    const char *place = demand->selector.id ? demand->selector.id : demand->selector.node;
    return g_int64_hash(&demand->total_bytes) * 31 + (place ? g_str_hash(place) : 0);
}

static gboolean demand_equal(const void *first, const void *second)
{
    const QnDemand *a = first, *b = second;
    const QnSelector *s = &a->selector, *t = &b->selector;
    return a->language == b->language && a->blas_dtypes == b->blas_dtypes &&
           a->total_bytes == b->total_bytes && a->largest_bytes == b->largest_bytes && s->kind == t->kind &&
           s->backend == t->backend && s->emulated == t->emulated && !g_strcmp0(s->node, t->node) &&
           !g_strcmp0(s->id, t->id) && !g_strcmp0(s->name, t->name);
}

static void line_free(void *data)
{
    Line *line = data;
    g_free((char *)line->demand.selector.node);
    g_free((char *)line->demand.selector.id);
    g_free((char *)line->demand.selector.name);
    g_tree_unref(line->wants);
    g_free(line);
}

QnPlacer *qn_placer_new(void)
{
    QnPlacer *placer = g_new0(QnPlacer, 1);
    placer->stations = g_array_new(FALSE, FALSE, sizeof(Station));
    placer->lines = g_hash_table_new_full(demand_hash, demand_equal, NULL, line_free);
    return placer;
}

void qn_placer_free(QnPlacer *placer)
{
    g_array_unref(placer->stations);
    g_hash_table_unref(placer->lines);
    g_free(placer);
}

static void enqueue(QnPlacer *placer, const QnWant *want)
{
    Line *line = g_hash_table_lookup(placer->lines, &want->demand);
    if (!line) {
        line = g_new0(Line, 1);
        *line = (Line){want->demand, g_tree_new(qn_want_compare)};
        line->demand.selector.node = g_strdup(want->demand.selector.node);
        line->demand.selector.id = g_strdup(want->demand.selector.id);
        line->demand.selector.name = g_strdup(want->demand.selector.name);
        g_hash_table_insert(placer->lines, &line->demand, line);
    }
    g_tree_insert(line->wants, (void *)want, NULL);
}

static void dequeue(QnPlacer *placer, const QnWant *want)
{
    Line *line = g_hash_table_lookup(placer->lines, &want->demand);
    g_tree_remove(line->wants, want);
    if (g_tree_nnodes(line->wants) == 0)
        g_hash_table_remove(placer->lines, &want->demand);
}

static bool is_free(const Station *station)
{
    return station->is_open && station->n_active == 0 && station->n_parked < MAX_PARKED;
}

/* Lower is better. Kernels go to accelerators first; a job without any is best done where its arrays are. */
static uint64_t cost(const Station *station, const QnWant *want)
{
    static const uint64_t by_kind[QN_N_KINDS] = {
        [QN_KIND_GPU] = 0, [QN_KIND_COPROCESSOR] = 1, [QN_KIND_CPU] = 2};
    uint64_t kind = by_kind[station->device->targets->info.kind];
    return (uint64_t)station->n_active << 32 | (want->demand.language < 0 ? 2 - kind : kind) << 16 |
           station->n_parked;
}

static Station *choose(const QnPlacer *placer, const QnWant *want, bool must_be_free, QnAction *action)
{
    Station *best = NULL;
    for (guint i = 0; i < placer->stations->len; i++) {
        Station *station = &g_array_index(placer->stations, Station, i);
        if (!(must_be_free ? is_free(station) : station->is_open) ||
            (best && cost(station, want) >= cost(best, want)))
            continue;
        const QnTargetInfo *target = qn_demand_match(&want->demand, station->device);
        if (target) {
            best = station;
            *action = (QnAction){want, station->device, target};
        }
    }
    return best;
}

/* After each step no waiting job suits a free device, so a new job has only itself to think of. */
static void offer_job(QnPlacer *placer, const QnWant *want, GArray *actions)
{
    QnAction action;
    Station *station = choose(placer, want, true, &action);
    if (!station) {
        enqueue(placer, want);
        return;
    }
    station->n_active++;
    g_array_append_val(actions, action);
}

static void offer_station(QnPlacer *placer, Station *station, GArray *actions)
{
    QnAction best = {.device = station->device};
    GHashTableIter iterator;
    Line *line;
    for (g_hash_table_iter_init(&iterator, placer->lines);
         g_hash_table_iter_next(&iterator, NULL, (void **)&line);) {
        const QnWant *first = g_tree_node_key(g_tree_node_first(line->wants));
        const QnTargetInfo *target = qn_demand_match(&line->demand, station->device);
        if (target && (!best.want || qn_want_compare(first, best.want) < 0))
            best = (QnAction){first, station->device, target};
    }
    if (!best.want)
        return;
    dequeue(placer, best.want);
    station->n_active++;
    g_array_append_val(actions, best);
}

static guint find_station(QnPlacer *placer, const QnDeviceInventory *device)
{
    guint place = 0;
    for (guint i = 0; i < placer->stations->len; i++) {
        const QnDeviceInventory *other = g_array_index(placer->stations, Station, i).device;
        if (other == device)
            return i;
        place += strverscmp(other->id, device->id) < 0;
    }
    g_array_insert_vals(placer->stations, place, &(Station){.device = device}, 1);
    return place;
}

static void update_station(QnPlacer *placer, const QnEvent *event, GArray *actions)
{
    guint index = find_station(placer, event->device);
    Station *station = &g_array_index(placer->stations, Station, index);
    if (event->kind == QN_EVENT_DEVICE_OPENED || event->kind == QN_EVENT_DEVICE_CLOSED) {
        station->is_open = event->kind == QN_EVENT_DEVICE_OPENED;
    } else if (event->kind == QN_EVENT_JOB_UNPARKED) {
        station->n_parked--;
        station->n_active++;
    } else {
        g_assert(station->n_active > 0);
        station->n_active--;
        station->n_parked += event->kind == QN_EVENT_JOB_PARKED;
    }
    if (is_free(station))
        offer_station(placer, station, actions);
    else if (!station->is_open && station->n_active + station->n_parked == 0)
        g_array_remove_index(placer->stations, index);
}

void qn_placer_step(QnPlacer *placer, const QnEvent *event, GArray *actions)
{
    if (event->kind == QN_EVENT_JOB_READY)
        offer_job(placer, event->want, actions);
    else if (event->kind == QN_EVENT_JOB_WITHDRAWN)
        dequeue(placer, event->want);
    else
        update_station(placer, event, actions);
}

bool qn_placer_preview(const QnPlacer *placer, const QnWant *want, QnAction *action)
{
    return choose(placer, want, false, action);
}
