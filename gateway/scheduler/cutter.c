#include "scheduler/cutter.h"

#include "job/split.h"

#include <math.h>

enum {
    MAX_ROUNDS = 16,
    GUESSED_ROUNDS = 8, /* while it is not known whether the job is long enough for more */
    MAX_PROBES = 8,
    MAX_LEADER_ROUNDS = 3, /* for a device that does most of the work: an accelerator wants large launches */
    MAX_TAPERED_PARTS = 4096,
    PROBES_IN_A_JOB = 256, /* a probe is this small */
};
#define MIN_ROUND_NS 10e6
#define MAX_PART_NS 10e9
/* Devices that would add less than the rest of this are not worth the risk of waiting for them. */
#define DOMINANT_SHARE 0.9

/* The devices of one pool that can take a part. */
typedef struct {
    uint32_t n_devices, n_rounds;
    uint64_t most_grains;
    double speed; /* of all together, in jobs per nanosecond */
    bool is_known, wants_trial;
} Crew;

static uint64_t grains_within(uint64_t limit_bytes, uint64_t first_bytes, uint64_t grain_bytes)
{
    return limit_bytes < first_bytes ? 0
           : grain_bytes             ? 1 + (limit_bytes - first_bytes) / grain_bytes
                                     : UINT64_MAX;
}

/* If it can, a part leaves room for a driver on the device, and for the next part on the node. */
static uint64_t grains_that_fit(const QnCutting *cutting, const QnStation *station, const QnDeviceInfo *info)
{
    uint64_t least_bytes = cutting->whole.demand.total_bytes;
    uint64_t free_bytes = info->memory_bytes - MIN(station->pinned_bytes, info->memory_bytes);
    uint64_t easy_bytes = MIN(free_bytes / 8 * 7, station->device->home->memory_bytes / 4);
    uint64_t limit_bytes = easy_bytes >= 2 * least_bytes
                               ? easy_bytes
                               : least_bytes + (MAX(free_bytes, least_bytes) - least_bytes) / 2;
    return MIN(
        grains_within(limit_bytes, least_bytes, cutting->grain_bytes),
        grains_within(info->max_buffer_bytes, cutting->whole.demand.largest_bytes, cutting->widest_bytes));
}

static Crew muster(const QnPool *pool, QnHistory *history, const QnCutting *cutting)
{
    Crew crew = {.most_grains = cutting->most_grains};
    for (GTreeNode *node = g_tree_node_first(pool->stations); node; node = g_tree_node_next(node)) {
        const QnStation *station = g_tree_node_key(node);
        const QnTargetInfo *target = qn_demand_match(&cutting->whole.demand, station->device);
        if (target) {
            crew.n_devices++;
            crew.most_grains = MIN(crew.most_grains, grains_that_fit(cutting, station, &target->info));
        }
    }
    QnWant asked = cutting->whole;
    asked.work = cutting->is_repeatable ? 0 : asked.work;
    QnEstimate estimate = qn_history_estimate(history, &asked, pool->model);
    double job_ns = (double)estimate.run_ns + 1;
    if (estimate.is_known) {
        job_ns += (double)cutting->moved_bytes * (pool->network_ns_per_byte + pool->bus_ns_per_byte);
        crew.most_grains =
            (uint64_t)CLAMP((double)cutting->n_grains * MAX(MAX_PART_NS / job_ns, 1.0 / MAX_TAPERED_PARTS), 1,
                            (double)crew.most_grains);
    }
    crew.speed = crew.n_devices / job_ns;
    crew.is_known = estimate.is_known;
    crew.wants_trial = estimate.compile_ns + estimate.run_ns / PROBES_IN_A_JOB < estimate.trial_ns;
    return crew;
}

static int fastest_first(const void *a, const void *b)
{
    double first = ((const Crew *)a)->speed, second = ((const Crew *)b)->speed;
    return (first < second) - (first > second);
}

/* A crew whose memory would need too many parts for its share gets a smaller one. */
static double total_speed(Crew *crews, uint32_t n_crews, uint64_t n_grains)
{
    double sum = 0, limited = 0;
    for (const Crew *crew = crews; crew < crews + n_crews; crew++)
        sum += crew->speed;
    for (Crew *crew = crews; crew < crews + n_crews; crew++)
        limited += crew->speed =
            MIN(crew->speed, sum * MAX_TAPERED_PARTS * (double)crew->most_grains / (double)n_grains);
    return limited;
}

static uint32_t count_rounds(const QnCutting *cutting, const Crew *crew, double speed, uint32_t n_devices)
{
    double share = crew->speed / speed / crew->n_devices;
    double most = n_devices == 1 ? 1 : share > 0.6 ? MAX_LEADER_ROUNDS : MAX_ROUNDS;
    most = MIN(most, (double)MAX_TAPERED_PARTS / n_devices);
    most = MIN(most, share * (double)cutting->n_grains / (double)MAX(8 * cutting->overhead_grains, 2));
    return (uint32_t)MAX(crew->is_known ? MIN(most, 1 / speed / MIN_ROUND_NS) : MIN(most, GUESSED_ROUNDS), 1);
}

/* In equal parts, as many as its memory takes. */
static void add_parts(GArray *sizes, uint64_t n_grains, uint64_t most_grains)
{
    for (uint64_t n_left = (n_grains + most_grains - 1) / most_grains;
         n_left > 0 && sizes->len <= QN_MAX_PARTS; n_left--) {
        uint64_t size = (n_grains + n_left - 1) / n_left;
        g_array_append_val(sizes, size);
        n_grains -= size;
    }
}

/* A device's rounds have weights that fall evenly to 1. */
static void taper(const QnCutting *cutting, Crew *crews, uint32_t n_crews, uint64_t n_grains, GArray *sizes)
{
    double speed = total_speed(crews, n_crews, n_grains), reached = 0;
    uint32_t n_devices = 0;
    for (const Crew *crew = crews; crew < crews + n_crews; crew++)
        n_devices += crew->n_devices;
    for (Crew *crew = crews; crew < crews + n_crews; crew++)
        crew->n_rounds = count_rounds(cutting, crew, speed, n_devices);
    uint64_t n_cut = 0;
    for (uint32_t round = 0; round < MAX_ROUNDS; round++) {
        for (const Crew *crew = crews; crew < crews + n_crews; crew++) {
            double weight = 2.0 * (crew->n_rounds - round) / (crew->n_rounds * (crew->n_rounds + 1));
            for (uint32_t i = 0; round < crew->n_rounds && i < crew->n_devices; i++) {
                reached += crew->speed / speed / crew->n_devices * weight;
                uint64_t end = reached > 1 - 1e-9 ? n_grains : (uint64_t)llround(reached * (double)n_grains);
                add_parts(sizes, end - n_cut, crew->most_grains);
                n_cut = end;
            }
        }
    }
}

void qn_cut(const QnFleet *fleet, QnHistory *history, const QnCutting *cutting, GArray *sizes)
{
    g_autofree Crew *crews = g_new(Crew, fleet->pools->len);
    uint32_t n_crews = 0;
    for (guint i = 0; i < fleet->pools->len; i++)
        n_crews += (crews[n_crews] = muster(fleet->pools->pdata[i], history, cutting)).n_devices > 0;
    if (n_crews == 0)
        return;
    qsort(crews, n_crews, sizeof *crews, fastest_first);
    crews->speed *= 1 + (double)cutting->n_awaited / crews->n_devices;
    crews->n_devices += cutting->n_awaited;
    double speed = total_speed(crews, n_crews, cutting->n_grains);
    if (crews->speed < DOMINANT_SHARE * speed) {
        taper(cutting, crews, n_crews, cutting->n_grains, sizes);
        return;
    }
    /* Those that are left out get a small part now and then, to show whether that is still right. */
    uint64_t probe_grains = cutting->n_grains / PROBES_IN_A_JOB, n_left = cutting->n_grains;
    g_autoptr(GArray) probes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (const Crew *crew = crews + 1; crew < crews + MIN(n_crews, 1 + MAX_PROBES); crew++) {
        uint64_t size = MIN(probe_grains, crew->most_grains);
        if (size > cutting->overhead_grains && !cutting->is_repeatable && !cutting->is_costly_to_start &&
            (!crews->is_known || crew->wants_trial)) {
            g_array_append_val(probes, size);
            n_left -= size;
        }
    }
    taper(cutting, crews, 1, n_left, sizes);
    g_array_append_vals(sizes, probes->data, probes->len);
}
