#include "scheduler/fleet.h"

#include <string.h>

enum { MAX_PARKED = 8, MIN_TIMED_BYTES = 1 << 20 };

static int compare_stations(const void *first, const void *second)
{
    const QnStation *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return a == b ? 0 : strverscmp(a->device->id, b->device->id);
}

static int compare_stays(const void *first, const void *second)
{
    const QnStay *a = first, *b = second;
    int order = qn_want_compare(a->want, b->want);
    return order ? order : (a > b) - (a < b);
}

static void pool_free(void *data)
{
    g_tree_unref(((QnPool *)data)->stations);
    g_free(data);
}

static void station_free(void *data)
{
    QnStation *station = data;
    for (GList *link; (link = g_queue_pop_head_link(&station->stays));)
        g_free(link->data);
    g_free(station);
}

void qn_fleet_init(QnFleet *fleet)
{
    GDestroyNotify free_list = (GDestroyNotify)g_ptr_array_unref;
    *fleet = (QnFleet){.pools = g_ptr_array_new_with_free_func(pool_free),
                       .stations = g_hash_table_new_full(NULL, NULL, NULL, station_free),
                       .places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_list),
                       .holders = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_list),
                       .staged = g_tree_new(compare_stays)};
}

void qn_fleet_clear(QnFleet *fleet)
{
    g_tree_unref(fleet->staged);
    g_hash_table_unref(fleet->holders);
    g_hash_table_unref(fleet->places);
    g_hash_table_unref(fleet->stations);
    g_ptr_array_unref(fleet->pools);
}

/* Like hosts differ a little in their memory, so only its magnitude counts. */
static QnModel model_of(const QnDeviceInventory *device)
{
    QnDeviceKind kind = device->targets->info.kind;
    uint64_t key = qn_mix(kind + 1, kind == QN_KIND_GPU ? 0 : device->home->n_cores);
    for (const QnTargetInfo *target = device->targets; target < device->targets + device->n_targets;
         target++) {
        const uint64_t traits[] = {target->backend, g_str_hash(target->info.name), target->info.languages,
                                   target->info.blas_dtypes, g_bit_storage(target->info.memory_bytes)};
        for (size_t i = 0; i < G_N_ELEMENTS(traits); i++)
            key = qn_mix(key, traits[i]);
    }
    return (QnModel){key, kind};
}

static QnPool *pool_for(QnFleet *fleet, QnModel model)
{
    for (guint i = 0; i < fleet->pools->len; i++)
        if (((QnPool *)fleet->pools->pdata[i])->model.key == model.key)
            return fleet->pools->pdata[i];
    QnPool pool = {.model = model,
                   .stations = g_tree_new(compare_stations),
                   .network_ns_per_byte = 1,
                   .bus_ns_per_byte = model.kind == QN_KIND_CPU ? 0 : 0.1};
    g_ptr_array_add(fleet->pools, g_memdup2(&pool, sizeof pool));
    return fleet->pools->pdata[fleet->pools->len - 1];
}

static void learn_rate(double *ns_per_byte, int64_t elapsed_ns, int64_t size_bytes)
{
    if (size_bytes >= MIN_TIMED_BYTES && elapsed_ns > 0)
        *ns_per_byte += (MIN((double)elapsed_ns / (double)size_bytes, 4 * *ns_per_byte) - *ns_per_byte) / 2;
}

void qn_pool_learn(QnPool *pool, const QnCosts *costs)
{
    learn_rate(&pool->network_ns_per_byte, costs->fetch_ns, costs->fetched_bytes);
    learn_rate(&pool->bus_ns_per_byte, costs->stage_in_ns - costs->fetch_ns, costs->to_device_bytes);
}

bool qn_station_is_idle_for(const QnStation *station, const QnWant *want)
{
    uint32_t n_alike = 0;
    for (const GList *link = station->stays.head; link && station->is_idle; link = link->next)
        n_alike += ((const QnStay *)link->data)->want->program == want->program;
    return station->is_idle && n_alike < 2;
}

int64_t qn_station_due_ns(const QnStation *station, int64_t now_ns)
{
    const QnStay *stay = station->current;
    return now_ns + (stay ? ABS(stay->begun_ns + stay->predicted_ns - now_ns) : 0);
}

static void rank(QnStation *station, int64_t now_ns)
{
    int64_t due_ns = qn_station_due_ns(station, now_ns);
    station->checked_until_ns = station->current ? due_ns : INT64_MAX;
    station->rank = station->is_idle   ? INT64_MIN + station->stays.length
                    : station->current ? due_ns + station->queued_ns
                                       : INT64_MAX;
    g_tree_insert(station->pool->stations, station, NULL);
}

GTreeNode *qn_pool_first(QnPool *pool, int64_t now_ns)
{
    for (;;) {
        GTreeNode *first = g_tree_node_first(pool->stations);
        QnStation *station = first ? g_tree_node_key(first) : NULL;
        if (!station || station->checked_until_ns >= now_ns)
            return first;
        g_tree_remove(pool->stations, station);
        rank(station, now_ns);
    }
}

static void set_staged(QnFleet *fleet, QnStay *stay, bool is_staged)
{
    if (is_staged && !stay->is_staged)
        g_tree_insert(fleet->staged, stay, NULL);
    else if (!is_staged && stay->is_staged)
        g_tree_remove(fleet->staged, stay);
    stay->is_staged = is_staged;
}

/* A node runs the oldest job that is ready. */
static QnStay *find_current(const QnStation *station)
{
    QnStay *current = NULL;
    for (const GList *link = station->stays.tail; link; link = link->prev) {
        QnStay *stay = link->data;
        if (stay->is_started)
            return stay;
        current = stay->is_parked ? current : stay;
    }
    return current;
}

void qn_fleet_review(QnFleet *fleet, int64_t now_ns, QnStation *station)
{
    QnStay *current = find_current(station);
    if (current && current != station->current)
        current->begun_ns = now_ns;
    station->current = current;
    station->queued_ns = current ? -current->predicted_ns : 0;
    station->held_bytes = 0;
    for (const GList *link = station->stays.head; link; link = link->next) {
        QnStay *stay = link->data;
        station->queued_ns += stay->predicted_ns;
        station->held_bytes += stay->want->demand.total_bytes;
        set_staged(fleet, stay, current && stay != current && !stay->is_started && !stay->is_recalled);
    }
    bool is_idle = station->is_open && !current && station->stays.length < MAX_PARKED;
    if (is_idle && !station->is_idle)
        station->idle_since_ns = now_ns;
    fleet->n_idle += is_idle - station->is_idle;
    station->is_idle = is_idle;
    if (station->is_open) {
        g_tree_remove(station->pool->stations, station);
        rank(station, now_ns);
    }
}

void qn_fleet_add_stay(QnFleet *fleet, int64_t now_ns, QnStay *stay)
{
    stay->link.data = stay->part_link.data = stay;
    if (qn_want_is_part(stay->want))
        g_queue_push_tail_link(&fleet->parts, &stay->part_link);
    g_queue_push_tail_link(&stay->station->stays, &stay->link);
    qn_fleet_review(fleet, now_ns, stay->station);
}

void qn_fleet_remove_stay(QnFleet *fleet, int64_t now_ns, QnStay *stay)
{
    QnStation *station = stay->station;
    set_staged(fleet, stay, false);
    if (qn_want_is_part(stay->want))
        g_queue_unlink(&fleet->parts, &stay->part_link);
    g_queue_unlink(&station->stays, &stay->link);
    qn_fleet_review(fleet, now_ns, station);
    g_free(stay);
    if (!station->is_open && station->stays.length == 0)
        g_hash_table_remove(fleet->stations, station->device);
}

static void list(GHashTable *lists, const void *key, size_t key_bytes, QnStation *station)
{
    GPtrArray *stations = g_hash_table_lookup(lists, key);
    if (!stations)
        g_hash_table_insert(lists, g_memdup2(key, key_bytes), stations = g_ptr_array_new());
    if (!g_ptr_array_find(stations, station, NULL))
        g_ptr_array_add(stations, station);
}

/* Whether that leaves the list empty. */
static gboolean unlist(void *key G_GNUC_UNUSED, void *stations, void *station)
{
    return stations && g_ptr_array_remove(stations, station) && ((GPtrArray *)stations)->len == 0;
}

uint64_t qn_station_pin_mask(const QnStation *station)
{
    return station->pool->model.kind == QN_KIND_CPU ? UINT64_MAX : qn_device_targets(station->device);
}

static void count_pins(QnStation *station)
{
    GHashTableIter iterator;
    const QnBlockState *block;
    station->pinned_bytes = 0;
    for (g_hash_table_iter_init(&iterator, station->device->blocks);
         g_hash_table_iter_next(&iterator, NULL, (void **)&block);)
        station->pinned_bytes += block->pinned & qn_station_pin_mask(station) ? block->size_bytes : 0;
}

void qn_fleet_note_block(QnFleet *fleet, const QnDeviceInventory *device, const QnBlockState *block)
{
    QnStation *station = g_hash_table_lookup(fleet->stations, device);
    if (!station || !station->is_open)
        return;
    if (block->size_bytes)
        list(fleet->holders, &block->id, sizeof block->id, station);
    else if (unlist(NULL, g_hash_table_lookup(fleet->holders, &block->id), station))
        g_hash_table_remove(fleet->holders, &block->id);
    if (block->pinned || station->pinned_bytes)
        count_pins(station);
}

void qn_fleet_open(QnFleet *fleet, int64_t now_ns, const QnDeviceInventory *device)
{
    QnStation *station = g_hash_table_lookup(fleet->stations, device);
    if (!station) {
        station = g_new0(QnStation, 1);
        *station = (QnStation){.device = device, .pool = pool_for(fleet, model_of(device))};
        g_hash_table_insert(fleet->stations, (void *)device, station);
    }
    for (uint32_t i = 0; i < device->n_targets; i++)
        station->pool->most_memory_bytes =
            MAX(station->pool->most_memory_bytes, device->targets[i].info.memory_bytes);
    list(fleet->places, device->node, strlen(device->node) + 1, station);
    list(fleet->places, device->id, strlen(device->id) + 1, station);
    GHashTableIter iterator;
    const int64_t *id;
    for (g_hash_table_iter_init(&iterator, device->blocks);
         g_hash_table_iter_next(&iterator, (void **)&id, NULL);)
        list(fleet->holders, id, sizeof *id, station);
    count_pins(station);
    station->is_open = true;
    qn_fleet_review(fleet, now_ns, station);
}

void qn_fleet_close(QnFleet *fleet, const QnDeviceInventory *device)
{
    QnStation *station = g_hash_table_lookup(fleet->stations, device);
    if (!station || !station->is_open)
        return;
    g_hash_table_foreach_remove(fleet->places, unlist, station);
    g_hash_table_foreach_remove(fleet->holders, unlist, station);
    g_tree_remove(station->pool->stations, station);
    fleet->n_idle -= station->is_idle;
    station->is_open = station->is_idle = false;
    if (station->stays.length == 0)
        g_hash_table_remove(fleet->stations, device);
}
