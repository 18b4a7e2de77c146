#include "cluster/group.h"

#include "folder.h"
#include "link/rendezvous.h"

#include <string.h>

enum {
    /* Silence is counted in beats, not seconds, so that a stall of the gateway's own blames no node. */
    MAX_SILENT_BEATS = 4,
    MAX_STARTING_BEATS = 60,
    STEADY_BEATS = 10, /* up this long, and the back-off starts over */
    MIN_BACKOFF_MS = 50,
    MAX_BACKOFF_MS = 2000,
};

struct QnGroup {
    const QnGroupOwner *owner;
    GPtrArray *nodes; /* by rank, from 1 */
    uint32_t part;
    bool is_stopping, has_failed; /* the latter, since it was last up */
    guint backoff_ms, timer;

    /* Of the mpirun that is running. */
    uint64_t number;
    QnMpirun *mpirun;
    QnChannel *channel;
    uint32_t n_beats;
};

static QnNode *node_at(const QnGroup *group, guint i)
{
    return group->nodes->pdata[i];
}

static char *incoming_folder(const QnGroup *group)
{
    return g_strdup_printf("%s/" QN_INCOMING_FOLDER "/" QN_GROUP_FORMAT, group->owner->config->data_folder,
                           group->number);
}

static void end_run(QnGroup *group)
{
    g_clear_handle_id(&group->timer, g_source_remove);
    g_clear_pointer(&group->channel, qn_channel_free);
    g_clear_pointer(&group->mpirun, qn_mpirun_free);
    g_autofree char *incoming = incoming_folder(group);
    qn_folder_remove(incoming);
}

static gboolean start(void *context);

static void fail(QnGroup *group, const char *cause)
{
    g_autofree char *reason = g_utf8_make_valid(cause, -1);
    end_run(group);
    if (group->is_stopping)
        return;
    group->has_failed = true;
    group->timer = g_timeout_add(group->backoff_ms, start, group);
    group->backoff_ms = MIN(2 * group->backoff_ms, MAX_BACKOFF_MS);
    for (guint i = 0; i < group->nodes->len; i++) {
        QnNode *node = node_at(group, i);
        if (node->state != QN_NODE_DOWN)
            g_message("%s is down: %s", node->name, reason);
        g_free(node->reason);
        node->reason = g_strdup(reason);
        node->state = QN_NODE_DOWN;
    }
    for (guint i = 0; i < group->nodes->len; i++)
        group->owner->on_node_changed(node_at(group, i), group->owner->context);
}

static void on_mpirun_exit(void *context)
{
    QnGroup *group = context;
    const char *complaint = qn_mpirun_complaint(group->mpirun);
    fail(group, complaint ? complaint : "its mpirun ended");
}

static gboolean start(void *context)
{
    static uint64_t last_number;
    QnGroup *group = context;
    group->timer = 0;
    group->n_beats = 0;
    group->number = ++last_number;
    QnGroupPlan plan = {.config = group->owner->config,
                        .scratch_folder = group->owner->scratch_folder,
                        .label = node_at(group, 0)->name,
                        .number = group->number,
                        .part = group->part,
                        .is_quiet = group->has_failed};
    g_autofree char *incoming = incoming_folder(group);
    g_autoptr(GError) error = NULL;
    if (!qn_folder_make(incoming, &error) ||
        !(group->mpirun = qn_mpirun_start(&plan, on_mpirun_exit, group, &error)))
        fail(group, error->message);
    return G_SOURCE_REMOVE;
}

QnGroup *qn_group_new(const QnGroupOwner *owner, QnNode *node, uint32_t part)
{
    QnGroup *group = g_new0(QnGroup, 1);
    *group =
        (QnGroup){.owner = owner, .nodes = g_ptr_array_new(), .part = part, .backoff_ms = MIN_BACKOFF_MS};
    g_ptr_array_add(group->nodes, node);
    node->group = group;
    node->rank = group->nodes->len;
    group->timer = g_idle_add(start, group);
    return group;
}

void qn_group_free(QnGroup *group)
{
    end_run(group);
    g_ptr_array_unref(group->nodes);
    g_free(group);
}

static void take_hello(QnGroup *group, QnNode *node, GBytes *body)
{
    if (node->state == QN_NODE_UP || !qn_node_take_inventory(node, body)) {
        fail(group, "its agent sent a malformed greeting");
        return;
    }
    if (node->state == QN_NODE_DOWN)
        g_message("%s is up", node->name);
    node->state = QN_NODE_UP;
    g_clear_pointer(&node->reason, g_free);
    group->has_failed = false;
    qn_mpirun_set_quiet(group->mpirun, false);
    group->owner->on_node_changed(node, group->owner->context);
}

static void on_message(const QnMessage *message, void *context)
{
    QnGroup *group = context;
    if (message->rank < 1 || message->rank > group->nodes->len) {
        fail(group, "its link sent a malformed message");
        return;
    }
    QnNode *node = node_at(group, message->rank - 1);
    node->silent_beats = 0;
    /* A file that the handler does not move away is removed with the message. */
    if (message->attachment.blob)
        qn_blob_set_temporary(message->attachment.blob, true);
    if (message->type == QN_MESSAGE_HELLO)
        take_hello(group, node, message->body);
    else if (message->type != QN_MESSAGE_HEARTBEAT)
        group->owner->on_message(node, message, group->owner->context);
}

static void on_link_gone(void *context)
{
    fail(context, "a process of its MPI group ended");
}

bool qn_group_join(QnGroup *group, const QnMessage *join, QnChannel *channel)
{
    if (join->ticket != group->number || !group->mpirun || group->channel || group->is_stopping)
        return false;
    group->channel = channel;
    qn_channel_attach(channel, on_message, on_link_gone, group);
    g_autoptr(GBytes) version = g_bytes_new_static(QN_WIRE_VERSION, sizeof QN_WIRE_VERSION);
    if (!g_bytes_equal(version, join->body) || join->rank != group->nodes->len)
        fail(group, "another version of Quern has been installed here; restart the gateway");
    return true;
}

void qn_group_beat(QnGroup *group)
{
    if (!group->mpirun || group->is_stopping)
        return;
    if (++group->n_beats == STEADY_BEATS && !group->has_failed)
        group->backoff_ms = MIN_BACKOFF_MS;
    for (guint i = 0; i < group->nodes->len; i++) {
        QnNode *node = node_at(group, i);
        bool is_up = node->state == QN_NODE_UP;
        if (is_up ? ++node->silent_beats > MAX_SILENT_BEATS : group->n_beats > MAX_STARTING_BEATS) {
            g_autofree char *reason = g_strdup_printf(
                "%s %s", node->name, is_up ? "stopped answering heartbeats" : "did not start in time");
            fail(group, reason);
            return;
        }
        if (group->channel)
            qn_group_send(node, (QnMessage){.type = QN_MESSAGE_HEARTBEAT});
    }
}

void qn_group_send(const QnNode *node, QnMessage message)
{
    message.rank = node->rank;
    qn_channel_send(node->group->channel, &message);
}

/* A link that loses its gateway stops its nodes, which clear up after themselves. */
void qn_group_stop(QnGroup *group)
{
    group->is_stopping = true;
    if (group->channel)
        g_clear_pointer(&group->channel, qn_channel_free);
    else
        end_run(group);
}

bool qn_group_has_stopped(const QnGroup *group)
{
    return !group->mpirun;
}
