#include "scheduler/forecast.h"

enum { MAX_HOLDERS_ASKED = 8, MAX_BLOCKS_ASKED = 4, REQUEST_NS = 100 * 1000, BRIEF_NS = 300 * 1000 };

/* Slices are meant to stay where they are: a second copy takes room from others, and serves only one part. */
enum { SLICE_MOVE_NS = 100 * 1000 * 1000 };

typedef struct {
    const GPtrArray *slice_holders;
    QnHistory *history;
    int64_t now_ns;
    const QnWant *want;
    const QnDemand *demand;
    const QnStation *except;
    const QnPool *pool; /* that `estimate` is for */
    QnEstimate estimate;
    QnForecast forecast;
} Survey;

static const QnEstimate *estimate_for(Survey *survey, const QnPool *pool)
{
    if (survey->pool != pool)
        survey->estimate = qn_history_estimate(survey->history, survey->want, pool->model);
    survey->pool = pool;
    return &survey->estimate;
}

static bool is_on_its_way(const QnStation *station, int64_t block)
{
    for (const GList *link = station->stays.head; link; link = link->next)
        if (qn_want_uses(((const QnStay *)link->data)->want, block))
            return true;
    return false;
}

/* The bytes that a job would have to move, and those of the device's pins that are its own. */
typedef struct {
    uint64_t network_bytes, bus_bytes, pinned_bytes;
} Lack;

static Lack find_lack(const QnWant *want, const QnStation *station, const QnTargetInfo *target)
{
    uint64_t bit = qn_target_bit(qn_device_target_number(station->device, target));
    Lack lack = {want->upload_bytes, want->upload_bytes, 0};
    for (const QnNeed *need = want->blocks.items; need < want->blocks.items + want->blocks.count; need++) {
        const QnBlockState *block = g_hash_table_lookup(station->device->blocks, &need->block);
        if (block && block->pinned & qn_station_pin_mask(station))
            lack.pinned_bytes += need->size_bytes;
        if ((block && block->loaded & bit) || is_on_its_way(station, need->block))
            continue;
        lack.bus_bytes += need->size_bytes;
        lack.network_bytes += block ? 0 : need->size_bytes;
    }
    return lack;
}

static QnOffer make_offer(Survey *survey, QnStation *station, const QnTargetInfo *target)
{
    const QnPool *pool = station->pool;
    const QnEstimate *estimate = estimate_for(survey, pool);
    Lack lack = find_lack(survey->want, station, target);
    int64_t fetch_ns = (int64_t)((double)lack.network_bytes * pool->network_ns_per_byte) +
                       (lack.network_bytes ? REQUEST_NS : 0);
    bool is_compiled =
        qn_history_has_compiled(survey->history, survey->want, pool->model, station->device->home->host);
    QnOffer offer = {.station = station, .target = target, .run_ns = estimate->run_ns};
    offer.is_brief = estimate->is_known && offer.run_ns <= BRIEF_NS && is_compiled && lack.bus_bytes == 0 &&
                     !qn_want_is_part(survey->want);
    if (!station->is_idle)
        offer.wait_ns = qn_station_due_ns(station, survey->now_ns) - survey->now_ns + station->queued_ns;
    offer.prepare_ns = MAX(MAX(fetch_ns, is_compiled ? 0 : estimate->compile_ns) - offer.wait_ns, 0) +
                       (int64_t)((double)lack.bus_bytes * pool->bus_ns_per_byte);
    offer.delay_ns = offer.wait_ns + offer.prepare_ns + offer.run_ns;
    if (survey->slice_holders && !g_hash_table_contains(station->device->blocks, &survey->want->slice))
        offer.delay_ns += SLICE_MOVE_NS;
    offer.is_crowded =
        survey->demand->total_bytes + station->pinned_bytes > target->info.memory_bytes + lack.pinned_bytes;
    /* A job that fits nowhere else still goes, to fail with the node's own account of its memory. */
    if (offer.is_crowded)
        offer.delay_ns += INT64_MAX / 4;
    else if (station->is_idle && offer.delay_ns < estimate->trial_ns)
        offer.delay_ns -= estimate->run_ns;
    return offer;
}

static void keep_better(QnOffer *kept, const QnOffer *offer)
{
    if (!kept->station || offer->delay_ns < kept->delay_ns)
        *kept = *offer;
}

/* Whether the job fits there. */
static bool ask(Survey *survey, QnStation *station)
{
    const QnTargetInfo *target = station && station->is_open && station != survey->except
                                     ? qn_demand_match(survey->demand, station->device)
                                     : NULL;
    if (!target)
        return false;
    QnOffer offer = make_offer(survey, station, target);
    keep_better(&survey->forecast.best, &offer);
    if (qn_station_is_idle_for(station, survey->want) && !offer.is_crowded)
        keep_better(&survey->forecast.idle, &offer);
    return !offer.is_crowded;
}

static void ask_pool(Survey *survey, const QnFleet *fleet, QnPool *pool)
{
    GTreeNode *node = qn_pool_first(pool, survey->now_ns);
    QnDemand sort = qn_demand_sort(survey->demand);
    if (!node || survey->demand->total_bytes > pool->most_memory_bytes ||
        !qn_demand_match(&sort, ((QnStation *)g_tree_node_key(node))->device))
        return;
    while (node && !ask(survey, g_tree_node_key(node)))
        node = g_tree_node_next(node);
    const QnDeviceInventory *last = estimate_for(survey, pool)->last_device;
    if (node && last != ((QnStation *)g_tree_node_key(node))->device)
        ask(survey, g_hash_table_lookup(fleet->stations, last));
}

static void ask_latest(Survey *survey, const GPtrArray *stations, guint limit)
{
    for (guint i = stations ? stations->len - MIN(stations->len, limit) : 0; stations && i < stations->len;
         i++)
        ask(survey, stations->pdata[i]);
}

QnForecast qn_forecast(QnFleet *fleet, QnHistory *history, int64_t now_ns, const QnWant *want,
                       const QnDemand *demand, const QnStation *except)
{
    Survey survey = {.history = history, .now_ns = now_ns, .want = want, .demand = demand, .except = except};
    survey.slice_holders = want->slice ? g_hash_table_lookup(fleet->holders, &want->slice) : NULL;
    const char *place = qn_demand_place(demand);
    if (place) {
        ask_latest(&survey, g_hash_table_lookup(fleet->places, place), G_MAXUINT);
        return survey.forecast;
    }
    for (guint i = 0; i < fleet->pools->len; i++)
        ask_pool(&survey, fleet, fleet->pools->pdata[i]);
    ask_latest(&survey, survey.slice_holders, MAX_HOLDERS_ASKED);
    for (uint32_t i = 0; i < MIN(want->blocks.count, MAX_BLOCKS_ASKED); i++)
        ask_latest(&survey, g_hash_table_lookup(fleet->holders, &want->blocks.items[i].block),
                   MAX_HOLDERS_ASKED);
    return survey.forecast;
}

uint32_t qn_offer_breadth(const QnFleet *fleet, const QnWant *want, const QnOffer *offer,
                          const QnOffer *rival)
{
    const QnPool *pool = offer->station->pool;
    if (qn_demand_place(&want->demand))
        return 1;
    if (pool != rival->station->pool)
        return g_tree_nnodes(pool->stations);
    const GPtrArray *holders =
        want->blocks.count ? g_hash_table_lookup(fleet->holders, &want->blocks.items->block) : NULL;
    return holders ? holders->len : 1;
}
