#include "inventory.h"

#include <unistd.h>

/* A driver that hangs costs the node that backend, not its start. */
enum { PROBE_TIMEOUT_S = 30 };
/* After one for each backend comes one that tries the sandbox. */
enum { SANDBOX_PROBE = QN_N_BACKENDS, N_PROBES };

typedef struct {
    QnSurvey *survey;
    QnBackendId backend;
    const char *subject; /* what the node goes without if it fails */
    QnChild *child;
    bool has_answered;
    QnInventory found;
} Probe;

struct QnSurvey {
    const QnHome *home;
    QnArena *arena;
    Probe probes[N_PROBES];
    guint timer;
    QnInventory inventory;
    void (*on_done)(const QnInventory *inventory, void *context);
    void *context;
};

/* The device that another backend has already found at this address, or else the next number. */
static uint32_t number_device(const GArray *targets, const QnTargetInfo *target, uint32_t *n_devices)
{
    uint32_t same = *n_devices;
    for (guint i = 0; i < targets->len; i++) {
        const QnTargetInfo *other = &g_array_index(targets, QnTargetInfo, i);
        if (!*target->info.address || !g_str_equal(other->info.address, target->info.address))
            continue;
        if (other->backend == target->backend)
            return (*n_devices)++;
        same = MIN(same, other->device);
    }
    return same < *n_devices ? same : (*n_devices)++;
}

static void limit_memory(QnDeviceInfo *info, const QnShare *share)
{
    if (info->kind == QN_KIND_CPU || info->memory_bytes == 0)
        info->memory_bytes = share->memory_bytes;
    info->max_buffer_bytes =
        MIN(info->max_buffer_bytes ? info->max_buffer_bytes : UINT64_MAX, info->memory_bytes);
}

/* Every node on a machine has a part of its CPU and offload devices of its own, and the other devices are
 * dealt out in turn. */
static void merge(QnSurvey *survey)
{
    const QnShare *share = survey->home->share;
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(QnTargetInfo));
    uint32_t n_devices = 0, n_dealt = 0, n_kept = 0;
    /* A job takes the first that suits it, and a device's own libraries are faster than OpenCL's. */
    static const QnBackendId order[QN_N_BACKENDS] = {QN_BACKEND_HOST, QN_BACKEND_CUDA, QN_BACKEND_OPENCL,
                                                     QN_BACKEND_OFFLOAD};
    for (size_t place = 0; place < QN_N_BACKENDS; place++) {
        const Probe *probe = &survey->probes[order[place]];
        for (uint32_t i = 0; i < probe->found.n_targets; i++) {
            QnTargetInfo target = probe->found.targets[i];
            target.backend = probe->backend;
            limit_memory(&target.info, share);
            for (uint32_t n = target.backend == QN_BACKEND_OFFLOAD ? share->n_coprocessors : 1;
                 n > 0 && all->len < QN_MAX_TARGETS; n--) {
                target.device = number_device(all, &target, &n_devices);
                g_array_append_val(all, target);
            }
        }
    }

    QnInventory *inventory = &survey->inventory;
    *inventory = (QnInventory){.host = g_get_host_name(),
                               .pid = getpid(),
                               .n_cores = CPU_COUNT(&share->cores),
                               .memory_bytes = share->memory_bytes,
                               .guards = survey->probes[SANDBOX_PROBE].found.guards,
                               .targets = qn_arena_array(survey->arena, QnTargetInfo, all->len)};
    for (uint32_t device = 0; device < n_devices; device++) {
        uint32_t first = inventory->n_targets;
        for (guint i = 0; i < all->len; i++) {
            if (g_array_index(all, QnTargetInfo, i).device == device) {
                inventory->targets[inventory->n_targets] = g_array_index(all, QnTargetInfo, i);
                inventory->targets[inventory->n_targets++].device = n_kept;
            }
        }
        const QnTargetInfo *target = &inventory->targets[first];
        if (target->info.kind == QN_KIND_CPU || target->backend == QN_BACKEND_OFFLOAD ||
            n_dealt++ % share->count == share->index)
            n_kept++;
        else
            inventory->n_targets = first;
    }
}

static bool is_probing(const QnSurvey *survey)
{
    for (int i = 0; i < N_PROBES; i++)
        if (survey->probes[i].child)
            return true;
    return false;
}

static gboolean on_timer(void *context)
{
    QnSurvey *survey = context;
    survey->timer = 0;
    for (Probe *probe = survey->probes; probe < survey->probes + N_PROBES; probe++) {
        if (probe->child)
            g_message("no %s: the probe did not answer", probe->subject);
        g_clear_pointer(&probe->child, qn_child_stop);
    }
    merge(survey);
    survey->on_done(&survey->inventory, survey->context);
    return G_SOURCE_REMOVE;
}

static void set_timer(QnSurvey *survey)
{
    g_clear_handle_id(&survey->timer, g_source_remove);
    survey->timer = g_timeout_add(is_probing(survey) ? PROBE_TIMEOUT_S * 1000 : 0, on_timer, survey);
}

static void on_message(const QnMessage *message, void *context)
{
    Probe *probe = context;
    QnResult failure = {0};
    probe->has_answered = true;
    if (message->type == QN_MESSAGE_DEVICES &&
        qn_decode(qn_code_inventory, message->body, probe->survey->arena, &probe->found))
        return;
    probe->found.n_targets = 0;
    qn_decode(qn_code_result, message->body, probe->survey->arena, &failure);
    if (failure.code != QN_NO_DEVICE)
        g_message("no %s: %s", probe->subject, failure.detail ? failure.detail : "no reason");
}

static void on_probe_exit(const char *how, void *context)
{
    Probe *probe = context;
    probe->child = NULL;
    if (!probe->has_answered)
        g_message("no %s: the probe %s", probe->subject, how);
    set_timer(probe->survey);
}

static void start_probe(Probe *probe, const char *role)
{
    static const QnChildHandlers handlers = {.on_message = on_message, .on_exit = on_probe_exit};
    g_autoptr(GError) error = NULL;
    if (!(probe->child =
              qn_child_start(probe->survey->home, role, probe->backend, 0, &handlers, probe, &error)))
        g_message("no %s: %s", probe->subject, error->message);
}

QnSurvey *qn_survey_start(const QnHome *home, void (*on_done)(const QnInventory *inventory, void *context),
                          void *context)
{
    QnSurvey *survey = g_new0(QnSurvey, 1);
    *survey = (QnSurvey){.home = home, .arena = qn_arena_new(), .on_done = on_done, .context = context};
    for (QnBackendId id = 0; id < QN_N_BACKENDS; id++) {
        survey->probes[id] = (Probe){
            survey, id, .subject = qn_arena_printf(survey->arena, "%s devices", qn_backend_names[id])};
        if (qn_backend_installed(id) && (id != QN_BACKEND_OFFLOAD || home->share->n_coprocessors))
            start_probe(&survey->probes[id], "probe");
    }
    survey->probes[SANDBOX_PROBE] = (Probe){survey, QN_BACKEND_HOST, .subject = "sandbox"};
    start_probe(&survey->probes[SANDBOX_PROBE], "try");
    set_timer(survey);
    return survey;
}

void qn_survey_free(QnSurvey *survey)
{
    g_clear_handle_id(&survey->timer, g_source_remove);
    for (int i = 0; i < N_PROBES; i++)
        g_clear_pointer(&survey->probes[i].child, qn_child_stop);
    qn_arena_free(survey->arena);
    g_free(survey);
}
