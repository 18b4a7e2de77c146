#include "jobs/admission.h"

#include "cluster/fit.h"

static QnDemand demand_of(const QnCluster *cluster, const QnRecord *record)
{
    QnDemand demand = record->want.demand;
    demand.may_emulate = qn_fit_may_emulate(cluster, &demand);
    return demand;
}

static bool refuse(const QnCluster *cluster, const QnRecord *record, GError **error)
{
    qn_fit_refuse(cluster, "the job", &record->want.demand, error);
    const QnSelector *s = &record->job->selector;
    bool selects = s->kind >= 0 || s->backend >= 0 || s->emulated >= 0 || s->node || s->id || s->name;
    return qn_fail_at(error, selects ? "/device" : record->job->blas_dtypes ? "/steps" : "/program/language");
}

bool qn_admission_check(const QnCluster *cluster, const QnRecord *record, GError **error)
{
    const GPtrArray *nodes = qn_cluster_nodes(cluster);
    QnDemand demand = demand_of(cluster, record), sort = qn_demand_sort(&demand);
    const QnTargetInfo *roomiest = NULL;
    bool any_known = false;
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        if (!node->arena && (node->state == QN_NODE_STARTING || !g_strcmp0(demand.selector.node, node->name)))
            return true;
        any_known |= node->n_devices > 0;
        for (uint32_t j = 0; j < node->n_devices; j++) {
            if (qn_demand_match(&demand, &node->devices[j].inventory))
                return true;
            const QnTargetInfo *target = qn_demand_match(&sort, &node->devices[j].inventory);
            if (target && (!roomiest || target->info.max_buffer_bytes > roomiest->info.max_buffer_bytes))
                roomiest = target;
        }
    }
    if (roomiest)
        return qn_job_fits(record->job, roomiest->info.memory_bytes, roomiest->info.max_buffer_bytes, error);
    return !any_known || refuse(cluster, record, error);
}

bool qn_admission_is_in_doubt(const QnCluster *cluster, const QnRecord *record)
{
    const GPtrArray *nodes = qn_cluster_nodes(cluster);
    QnDemand demand = demand_of(cluster, record);
    bool any_known = false, any_awaited = false;
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        any_known |= node->n_devices > 0;
        any_awaited |= !node->arena && node->state == QN_NODE_STARTING;
        for (uint32_t j = 0; j < node->n_devices; j++)
            if (qn_demand_match(&demand, &node->devices[j].inventory))
                return false;
    }
    return any_known && any_awaited;
}
