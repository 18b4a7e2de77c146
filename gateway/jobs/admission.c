#include "jobs/admission.h"

enum { MAX_DEVICES_LISTED = 16 };

static void describe_blas(GString *text, const QnDeviceInventory *device, uint32_t wanted_dtypes)
{
    for (const QnTargetInfo *target = device->targets; target < device->targets + device->n_targets; target++) {
        g_autofree char *lacking = qn_dtypes_format(wanted_dtypes & ~target->info.blas_dtypes);
        if (*lacking)
            g_string_append_printf(text, "; no BLAS %s%s through %s", target->info.blas_dtypes ? "in " : "library",
                                   target->info.blas_dtypes ? lacking : "", qn_backend_names[target->backend]);
    }
}

static void describe_device(GString *text, const QnDeviceInventory *device, const QnDemand *demand)
{
    g_string_append_printf(text, "%s (%s", device->id, device->targets->info.name);
    for (const QnTargetInfo *target = device->targets; target < device->targets + device->n_targets; target++)
        for (int language = 0; language < QN_N_LANGUAGES; language++)
            if (target->info.languages & 1U << language)
                g_string_append_printf(text, "; %s through %s", qn_languages[language].name,
                                       qn_backend_names[target->backend]);
    describe_blas(text, device, demand->blas_dtypes);
    g_string_append_c(text, ')');
}

static bool refuse(const GPtrArray *nodes, const QnRecord *record, GError **error)
{
    g_autoptr(GString) list = g_string_new("");
    uint32_t n_devices = 0;
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        for (uint32_t j = 0; j < node->n_devices; j++)
            if (n_devices++ < MAX_DEVICES_LISTED)
                describe_device(g_string_append(list, list->len ? ", " : ""), &node->devices[j].inventory, &record->want.demand);
    }
    if (n_devices > MAX_DEVICES_LISTED)
        g_string_append_printf(list, " and %u more, which GET /devices lists",
                               n_devices - MAX_DEVICES_LISTED);
    g_autofree char *wanted = qn_demand_describe(&record->want.demand);
    qn_fail(error, QN_NO_DEVICE, "the job needs %s, and the cluster has %s", wanted, list->str);
    const QnSelector *s = &record->job->selector;
    bool selects = s->kind >= 0 || s->backend >= 0 || s->emulated >= 0 || s->node || s->id || s->name;
    return qn_fail_at(error, selects ? "/device" : record->job->blas_dtypes ? "/steps" : "/program/language");
}

bool qn_admission_check(const QnCluster *cluster, const QnRecord *record, GError **error)
{
    const GPtrArray *nodes = qn_cluster_nodes(cluster);
    const QnDemand *demand = &record->want.demand;
    QnDemand sort = *demand;
    sort.total_bytes = sort.largest_bytes = 0;
    const QnTargetInfo *roomiest = NULL;
    bool any_known = false;
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        if (!node->arena &&
            (node->state == QN_NODE_STARTING || !g_strcmp0(demand->selector.node, node->name)))
            return true;
        any_known |= node->n_devices > 0;
        for (uint32_t j = 0; j < node->n_devices; j++) {
            if (qn_demand_match(demand, &node->devices[j].inventory))
                return true;
            const QnTargetInfo *target = qn_demand_match(&sort, &node->devices[j].inventory);
            if (target && (!roomiest || target->info.max_buffer_bytes > roomiest->info.max_buffer_bytes))
                roomiest = target;
        }
    }
    if (roomiest)
        return qn_job_fits(record->job, roomiest->info.memory_bytes, roomiest->info.max_buffer_bytes, error);
    return !any_known || refuse(nodes, record, error);
}

bool qn_admission_is_in_doubt(const QnCluster *cluster, const QnRecord *record)
{
    const GPtrArray *nodes = qn_cluster_nodes(cluster);
    bool any_known = false, any_awaited = false;
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        any_known |= node->n_devices > 0;
        any_awaited |= !node->arena && node->state == QN_NODE_STARTING;
        for (uint32_t j = 0; j < node->n_devices; j++)
            if (qn_demand_match(&record->want.demand, &node->devices[j].inventory))
                return false;
    }
    return any_known && any_awaited;
}
