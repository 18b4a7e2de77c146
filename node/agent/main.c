/* quern-node: the agent. It is an MPI rank that finds a node's devices and supervises the workers that use
 * them. It loads no driver and no user's code. */
#include "folder.h"
#include "inventory.h"
#include "runner.h"
#include "service.h"

#include <glib-unix.h>

/* Well beyond the gateway's own patience, so that it is the gateway that decides when a node is lost. */
enum { MAX_SILENT_SECONDS = 15 };

typedef struct {
    GMainLoop *loop;
    QnTransport *transport;
    QnHome home;
    QnCompiler *compiler;
    const QnInventory *inventory; /* NULL until the survey is done */
    GPtrArray *runners;           /* two for each device: dry runs have their own, and wait for no job */
    GHashTable *arriving;         /* by ticket: tasks whose order has not come yet */
    int silent_seconds;
    bool was_told_to_stop;
} Agent;

static void on_surveyed(const QnInventory *inventory, void *context)
{
    Agent *agent = context;
    agent->inventory = inventory;
    for (uint32_t i = 0; i < inventory->n_targets; i++)
        while (agent->runners->len < 2 * (inventory->targets[i].device + 1))
            g_ptr_array_add(agent->runners, qn_runner_new(&agent->home, agent->compiler, inventory));
    g_autoptr(GBytes) body = qn_encode(qn_code_inventory, inventory);
    qn_transport_send(agent->transport, &(QnMessage){.type = QN_MESSAGE_HELLO, .body = body});
}

static void take_work(Agent *agent, const QnMessage *message)
{
    QnTask *task = NULL;
    if (!g_hash_table_steal_extended(agent->arriving, &message->ticket, NULL, (void **)&task))
        task = qn_task_new(agent->transport, message->ticket);
    if (message->type == QN_MESSAGE_INPUT) {
        g_ptr_array_add(task->inputs, qn_message_copy(message));
        g_hash_table_insert(agent->arriving, &task->ticket, task);
        return;
    }
    if (!qn_decode(qn_code_order, message->body, task->arena, &task->order) || !agent->inventory ||
        task->order.target >= agent->inventory->n_targets)
        g_error("the gateway sent a malformed order");
    uint32_t device = agent->inventory->targets[task->order.target].device;
    qn_runner_add(agent->runners->pdata[2 * device + task->order.dry_run], task);
}

static void on_message(const QnMessage *message, void *context)
{
    Agent *agent = context;
    agent->silent_seconds = 0;
    switch (message->type) {
    case QN_MESSAGE_HEARTBEAT:
        qn_transport_send(agent->transport, message);
        break;
    case QN_MESSAGE_STOP:
        agent->was_told_to_stop = true;
        g_main_loop_quit(agent->loop);
        break;
    case QN_MESSAGE_INPUT:
    case QN_MESSAGE_RUN:
        take_work(agent, message);
        break;
    default:
        for (guint i = 0; i < agent->runners->len; i++)
            qn_runner_handle(agent->runners->pdata[i], message);
    }
}

static gboolean on_second(void *context)
{
    Agent *agent = context;
    if (++agent->silent_seconds > MAX_SILENT_SECONDS) {
        g_message("stopping: nothing heard from the gateway for %d s", MAX_SILENT_SECONDS);
        g_main_loop_quit(agent->loop);
    }
    return G_SOURCE_CONTINUE;
}

static gboolean on_signal(void *context)
{
    g_main_loop_quit(((Agent *)context)->loop);
    return G_SOURCE_CONTINUE;
}

static bool serve(Agent *agent, const char *cache_folder, GError **error)
{
    agent->loop = g_main_loop_new(NULL, FALSE);
    agent->compiler = qn_compiler_new(&agent->home, cache_folder);
    agent->runners = g_ptr_array_new_with_free_func((GDestroyNotify)qn_runner_free);
    agent->arriving = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)qn_task_free);
    /* The probes run while MPI starts. */
    QnSurvey *survey = qn_survey_start(&agent->home, on_surveyed, agent);
    agent->transport = qn_transport_open(NULL, on_message, agent, error);
    if (agent->transport && qn_transport_rank(agent->transport) == 0)
        qn_fail(error, QN_BAD_REQUEST, "rank 0 must be quern-link; quern-gateway starts both with mpirun");
    if (!*error) {
        g_timeout_add(1000, on_second, agent);
        g_unix_signal_add(SIGTERM, on_signal, agent);
        g_unix_signal_add(SIGHUP, on_signal, agent);
        g_main_loop_run(agent->loop);
    }
    g_hash_table_unref(agent->arriving);
    g_ptr_array_unref(agent->runners);
    qn_compiler_free(agent->compiler);
    qn_survey_free(survey);
    g_main_loop_unref(agent->loop);
    return !*error;
}

/* Within Open MPI's own folder, which its daemon removes even if it has had to kill the agent. */
static char *make_scratch_folder(GError **error)
{
    const char *parent = g_getenv("PMIX_SERVER_TMPDIR");
    g_autofree char *folder = g_build_filename(parent ? parent : g_get_tmp_dir(), "quern-node-XXXXXX", NULL);
    if (g_mkdtemp(folder))
        return g_steal_pointer(&folder);
    qn_fail_errno(error, "cannot make the folder %s", folder);
    return NULL;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autofree char *cache_folder = NULL;
    int part = 0, n_parts = 1;
    const GOptionEntry entries[] = {
        {"cache", 0, 0, G_OPTION_ARG_FILENAME, &cache_folder, "Where compiled programs are kept", "DIR"},
        {"parts", 0, 0, G_OPTION_ARG_INT, &n_parts, "How many nodes share this machine", "N"},
        {"part", 0, 0, G_OPTION_ARG_INT, &part, "Which of them this is, from 0", "I"},
        {0}};
    qn_service_start(argv, "A Quern node's agent: an MPI rank that quern-gateway starts with mpirun.",
                     entries);
    if (!cache_folder)
        cache_folder = g_build_filename(g_get_user_cache_dir(), "quern", NULL);

    g_autoptr(GError) error = NULL;
    QnShare share;
    g_autofree char *scratch_folder = NULL;
    if (!qn_share_find(part, n_parts, &share, &error) || !(scratch_folder = make_scratch_folder(&error)))
        return qn_service_fail(error);
    Agent agent = {.home = {scratch_folder, &share}};
    bool ok = serve(&agent, cache_folder, &error);
    qn_folder_remove(scratch_folder);
    if (!ok)
        return qn_service_fail(error);
    /* Any other end is left for mpirun to see, so that it ends the whole group. */
    if (!agent.was_told_to_stop)
        _exit(1);
    qn_transport_close(agent.transport);
    return 0;
}
