#include "jobs/cut.h"

#include "cluster/fit.h"

enum { MIN_REMADE_BYTES = 1 << 20, MIN_COSTLY_BYTES = 64 << 20 };

static const QnJob *share_uploads(QnRecord *record, QnCatalog *catalog, QnArena *arena)
{
    QnJob *job = qn_arena_copy(arena, record->job, sizeof *job);
    job->buffers = qn_arena_copy(arena, job->buffers, job->n_buffers * sizeof *job->buffers);
    for (uint32_t i = 0; i < job->n_buffers; i++) {
        QnBuffer *buffer = &job->buffers[i];
        if (job->split->buffers[i].role != QN_SPLIT_WHOLE || buffer->source != QN_SOURCE_BYTES ||
            !buffer->is_used || buffer->array.bytes.size_bytes == 0)
            continue;
        const QnVersion *version =
            qn_arena_own(arena, qn_version_new(catalog, buffer->name), (GDestroyNotify)qn_version_release);
        buffer->source = QN_SOURCE_BLOCK;
        buffer->block = version->id;
    }
    return job;
}

static QnDemand least_demand(const QnJob *job, bool may_emulate)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    QnDemand demand = qn_demand_of(qn_job_least_part(job, arena));
    demand.may_emulate = may_emulate;
    return demand;
}

static uint32_t count_devices(const QnCluster *cluster, const QnDemand *demand)
{
    const GPtrArray *nodes = qn_cluster_nodes(cluster);
    uint32_t count = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        for (uint32_t j = 0; node->is_open && j < node->n_devices; j++)
            count += qn_demand_match(demand, &node->devices[j].inventory) != NULL;
    }
    return count;
}

static uint32_t count_awaited(const QnCluster *cluster, const QnDemand *demand)
{
    const GPtrArray *nodes = qn_cluster_nodes(cluster);
    uint32_t count = 0;
    for (guint i = 0; i < nodes->len && !qn_demand_place(demand); i++)
        count += ((const QnNode *)nodes->pdata[i])->state == QN_NODE_STARTING;
    return count;
}

static void measure(const QnJob *job, QnCutting *cutting)
{
    const QnSplit *split = job->split;
    uint64_t whole_bytes = 0, remade_bytes = 0;
    for (uint32_t i = 0; i < job->n_buffers; i++) {
        const QnBuffer *buffer = &job->buffers[i];
        QnSplitRole role = split->buffers[i].role;
        uint64_t size_bytes = buffer->is_used ? qn_array_size_bytes(&buffer->array) : 0;
        if (role != QN_SPLIT_SLICED) {
            whole_bytes += size_bytes;
            remade_bytes += role == QN_SPLIT_REDUCED || buffer->source == QN_SOURCE_RANDOM ? size_bytes : 0;
        } else if (size_bytes > 0) {
            uint64_t grain_bytes = qn_array_row_bytes(&buffer->array) * MIN(split->multiple_of, split->rows);
            bool is_block = buffer->source == QN_SOURCE_BLOCK;
            cutting->grain_bytes += is_block && !buffer->is_read_only ? 2 * grain_bytes : grain_bytes;
            cutting->widest_bytes = MAX(cutting->widest_bytes, grain_bytes);
            cutting->moved_bytes += buffer->source == QN_SOURCE_BYTES ? size_bytes : 0;
            cutting->is_repeatable |= is_block || qn_slots_contain(&job->saves, i);
        }
    }
    cutting->is_costly_to_start = whole_bytes >= MIN_COSTLY_BYTES;
    cutting->n_grains = qn_split_n_grains(split);
    cutting->most_grains = qn_split_most_grains(job);
    cutting->overhead_grains =
        (2 * MIN(split->halo, split->rows) + split->multiple_of - 1) / split->multiple_of;
    if (remade_bytes >= MIN_REMADE_BYTES && cutting->grain_bytes)
        cutting->overhead_grains += remade_bytes / cutting->grain_bytes;
}

static void choose_rows(const QnJob *job, const QnPlacer *placer, QnCutting *cutting, GArray *rows)
{
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    measure(job, cutting);
    qn_placer_cut(placer, cutting, sizes);
    for (uint64_t i = 0, first = 0; i < sizes->len; first += g_array_index(sizes, uint64_t, i++)) {
        QnRows own = qn_split_rows_of_grains(job->split, first, first + g_array_index(sizes, uint64_t, i));
        g_array_append_val(rows, own);
    }
}

bool qn_cut_job(QnRecord *record, const QnCluster *cluster, QnCatalog *catalog, const QnPlacer *placer,
                QnCut *cut)
{
    const QnSplit *split = record->job->split;
    QnCutting cutting = {.whole = record->want};
    QnDemand *demand = &cutting.whole.demand;
    demand->may_emulate = qn_fit_may_emulate(cluster, demand);
    uint32_t n_devices = count_devices(cluster, demand);
    if (n_devices == 0)
        return false;
    /* A part works on a copy of a block, for which every device must then have room. */
    const QnJob *shared = share_uploads(record, catalog, record->arena);
    QnDemand shared_demand = least_demand(shared, demand->may_emulate);
    bool is_shared = count_devices(cluster, &shared_demand) == n_devices;
    *demand = is_shared ? shared_demand : *demand;
    cutting.n_awaited = count_awaited(cluster, demand);

    cut->rows = g_array_new(FALSE, FALSE, sizeof(QnRows));
    for (uint64_t i = 0; i < split->n_parts; i++) {
        QnRows own = qn_split_equal_cut(split, i, split->n_parts);
        g_array_append_val(cut->rows, own);
    }
    if (!split->n_parts)
        choose_rows(record->job, placer, &cutting, cut->rows);
    cut->job = is_shared && cut->rows->len > 1 ? shared : record->job;
    return true;
}
