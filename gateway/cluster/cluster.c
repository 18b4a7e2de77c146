#include "cluster/cluster.h"

#include "cluster/group.h"
#include "cluster/scratch.h"
#include "link/rendezvous.h"

#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { STOP_TIMEOUT_MS = 4000 };

typedef struct {
    uint64_t number;
    QnNode *node;
    QnMessageHandler handler;
    void *context;
} Ticket;

/* A link that has connected and not yet said which group it is. */
typedef struct {
    QnCluster *cluster;
    QnChannel *channel;
} Caller;

struct QnCluster {
    QnGroupOwner owner;
    char *scratch_folder;
    int socket_fd;
    guint socket_watch, beat_timer;
    GPtrArray *nodes, *groups, *callers;
    GHashTable *tickets;
    uint64_t last_ticket;
    void (*on_device)(const QnNodeDevice *device, bool is_open, void *context);
    void *device_context;
    void (*on_ready)(void *context);
    void *ready_context;
};

static void deliver(QnCluster *cluster, const Ticket *open, const QnMessage *message)
{
    Ticket ticket = *open;
    if (message->type == QN_MESSAGE_DONE)
        g_hash_table_remove(cluster->tickets, &ticket.number);
    ticket.handler(message, ticket.context);
}

static void on_message(QnNode *node, const QnMessage *message, void *context)
{
    QnCluster *cluster = context;
    const Ticket *ticket = g_hash_table_lookup(cluster->tickets, &message->ticket);
    if (ticket && ticket->node == node)
        deliver(cluster, ticket, message);
}

static void lose_tickets(QnCluster *cluster, const QnNode *node, const char *reason)
{
    g_autofree char *detail = g_strdup_printf("the node %s was lost: %s", node->name, reason);
    g_autoptr(GBytes) body = qn_encode(qn_code_result, &(QnResult){.code = QN_NODE_LOST, .detail = detail});
    g_autoptr(GList) tickets = g_hash_table_get_values(cluster->tickets);
    for (GList *link = tickets; link; link = link->next) {
        const Ticket *ticket = link->data;
        if (ticket->node == node)
            deliver(cluster, ticket,
                    &(QnMessage){.type = QN_MESSAGE_DONE, .ticket = ticket->number, .body = body});
    }
}

static void check_ready(QnCluster *cluster)
{
    bool any_up = cluster->nodes->len == 0;
    for (guint i = 0; i < cluster->nodes->len; i++) {
        const QnNode *node = cluster->nodes->pdata[i];
        if (node->state == QN_NODE_STARTING)
            return;
        any_up |= node->state == QN_NODE_UP;
    }
    if (any_up && cluster->on_ready) {
        cluster->on_ready(cluster->ready_context);
        cluster->on_ready = NULL;
    }
}

static void on_node_changed(QnNode *node, void *context)
{
    QnCluster *cluster = context;
    for (uint32_t i = 0; i < node->n_devices; i++)
        cluster->on_device(&node->devices[i], node->state == QN_NODE_UP, cluster->device_context);
    if (node->state == QN_NODE_DOWN)
        lose_tickets(cluster, node, node->reason);
    check_ready(cluster);
}

static void caller_free(void *data)
{
    Caller *caller = data;
    g_clear_pointer(&caller->channel, qn_channel_free);
    g_free(caller);
}

static void on_caller_gone(void *context)
{
    g_ptr_array_remove(((Caller *)context)->cluster->callers, context);
}

static void on_caller_message(const QnMessage *message, void *context)
{
    Caller *caller = context;
    const GPtrArray *groups = caller->cluster->groups;
    for (guint i = 0; i < groups->len && caller->channel && message->type == QN_MESSAGE_JOIN; i++)
        if (qn_group_join(groups->pdata[i], message, caller->channel))
            caller->channel = NULL;
    on_caller_gone(caller);
}

static gboolean on_call(int fd, GIOCondition condition G_GNUC_UNUSED, void *context)
{
    QnCluster *cluster = context;
    int accepted = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (accepted >= 0) {
        Caller *caller = g_memdup2(&(Caller){cluster, qn_channel_new(accepted)}, sizeof(Caller));
        g_ptr_array_add(cluster->callers, caller);
        qn_channel_attach(caller->channel, on_caller_message, on_caller_gone, caller);
    }
    return G_SOURCE_CONTINUE;
}

static bool listen_for_links(QnCluster *cluster, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (g_snprintf(address.sun_path, sizeof address.sun_path, "%s/" QN_LINK_SOCKET,
                   cluster->scratch_folder) >= (int)sizeof address.sun_path)
        return qn_fail(error, QN_INTERNAL, "the path of %s is too long for a socket; set a shorter TMPDIR",
                       g_get_tmp_dir());
    cluster->socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (cluster->socket_fd < 0 ||
        bind(cluster->socket_fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(cluster->socket_fd, SOMAXCONN) != 0)
        return qn_fail_errno(error, "cannot listen at %s", address.sun_path);
    cluster->socket_watch = g_unix_fd_add(cluster->socket_fd, G_IO_IN, on_call, cluster);
    return true;
}

QnCluster *qn_cluster_new(const QnConfig *config, GError **error)
{
    g_autoptr(QnCluster) cluster = g_new0(QnCluster, 1);
    cluster->socket_fd = -1;
    cluster->nodes = g_ptr_array_new_with_free_func((GDestroyNotify)qn_node_free);
    cluster->groups = g_ptr_array_new_with_free_func((GDestroyNotify)qn_group_free);
    cluster->callers = g_ptr_array_new_with_free_func(caller_free);
    cluster->tickets = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    cluster->scratch_folder = qn_scratch_open(config->data_folder, error);
    cluster->owner = (QnGroupOwner){config, cluster->scratch_folder, on_node_changed, on_message, cluster};
    return cluster->scratch_folder && listen_for_links(cluster, error) ? g_steal_pointer(&cluster) : NULL;
}

void qn_cluster_free(QnCluster *cluster)
{
    g_clear_handle_id(&cluster->beat_timer, g_source_remove);
    g_clear_handle_id(&cluster->socket_watch, g_source_remove);
    if (cluster->socket_fd >= 0)
        close(cluster->socket_fd);
    g_ptr_array_unref(cluster->callers);
    g_ptr_array_unref(cluster->groups);
    g_ptr_array_unref(cluster->nodes);
    g_hash_table_unref(cluster->tickets);
    qn_scratch_close(cluster->owner.config->data_folder);
    g_free(cluster->scratch_folder);
    g_free(cluster);
}

static gboolean on_beat(void *context)
{
    QnCluster *cluster = context;
    for (guint i = 0; i < cluster->groups->len; i++)
        qn_group_beat(cluster->groups->pdata[i]);
    return G_SOURCE_CONTINUE;
}

void qn_cluster_start(QnCluster *cluster, void (*on_ready)(void *context), void *context)
{
    cluster->on_ready = on_ready;
    cluster->ready_context = context;
    for (uint32_t i = 0; i < cluster->owner.config->n_local_nodes; i++) {
        g_autofree char *name = g_strdup_printf("local%u", i);
        QnNode *node = qn_node_new(name);
        g_ptr_array_add(cluster->nodes, node);
        g_ptr_array_add(cluster->groups, qn_group_new(&cluster->owner, node, i));
    }
    cluster->beat_timer = g_timeout_add(QN_HEARTBEAT_MS, on_beat, cluster);
    check_ready(cluster);
}

static gboolean on_stop_timeout(void *context)
{
    *(guint *)context = 0;
    return G_SOURCE_REMOVE;
}

void qn_cluster_stop(QnCluster *cluster)
{
    for (guint i = 0; i < cluster->nodes->len; i++)
        lose_tickets(cluster, cluster->nodes->pdata[i], "the gateway is stopping");
    for (guint i = 0; i < cluster->groups->len; i++)
        qn_group_stop(cluster->groups->pdata[i]);
    guint timer = g_timeout_add(STOP_TIMEOUT_MS, on_stop_timeout, &timer);
    for (guint i = 0; i < cluster->groups->len; i++)
        while (timer && !qn_group_has_stopped(cluster->groups->pdata[i]))
            g_main_context_iteration(NULL, TRUE);
    g_clear_handle_id(&timer, g_source_remove);
}

const GPtrArray *qn_cluster_nodes(const QnCluster *cluster)
{
    return cluster->nodes;
}

void qn_cluster_watch(QnCluster *cluster,
                      void (*on_device)(const QnNodeDevice *device, bool is_open, void *context),
                      void *context)
{
    cluster->on_device = on_device;
    cluster->device_context = context;
}

uint64_t qn_cluster_open_ticket(QnCluster *cluster, QnNode *node, QnMessageHandler handler, void *context)
{
    Ticket *ticket = g_memdup2(&(Ticket){++cluster->last_ticket, node, handler, context}, sizeof(Ticket));
    g_hash_table_insert(cluster->tickets, &ticket->number, ticket);
    return ticket->number;
}

void qn_cluster_send(QnCluster *cluster, QnMessage message)
{
    const Ticket *ticket = g_hash_table_lookup(cluster->tickets, &message.ticket);
    if (ticket && ticket->node->state == QN_NODE_UP)
        qn_group_send(ticket->node, message);
}
