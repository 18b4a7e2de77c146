#include "cluster/roster.h"

#include "cluster/hosts.h"
#include "folder.h"
#include "link/rendezvous.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_ATTACHED_NODES = 4096 };

struct QnRoster {
    const QnGroupOwner *owner;
    QnHosts *hosts;
    GPtrArray *nodes, *groups;
    uint32_t n_attached;
    guint review;
    bool have_hosts_changed, is_stopping;
    /* Until the next beat it waits for all names to be looked up, so that groups are full and a host with two
     * names goes by the first. */
    bool is_patient;
};

static char *drain_mark(const QnRoster *roster, const QnNode *node)
{
    return g_build_filename(roster->owner->config->data_folder, "drained", node->name, NULL);
}

static QnNode *add_node(QnRoster *roster, const char *name, QnOrigin origin)
{
    QnNode *node = qn_node_new(name, origin);
    g_autofree char *mark = drain_mark(roster, node);
    node->is_drained = origin != QN_ORIGIN_ATTACHED && g_file_test(mark, G_FILE_TEST_EXISTS);
    g_ptr_array_add(roster->nodes, node);
    return node;
}

bool qn_roster_set_drained(QnRoster *roster, QnNode *node, bool is_drained, GError **error)
{
    g_autofree char *mark = drain_mark(roster, node), *folder = g_path_get_dirname(mark);
    bool ok =
        node->origin == QN_ORIGIN_ATTACHED ||
        (is_drained ? qn_folder_make(folder, error) && g_file_set_contents(mark, "", 0, error)
                    : unlink(mark) == 0 || errno == ENOENT || qn_fail_errno(error, "cannot remove %s", mark));
    if (ok)
        node->is_drained = is_drained;
    return ok;
}

/* A node is its address, so that it keeps its name and its work when that name gains other addresses. */
static void follow_host(QnRoster *roster, const QnHost *host)
{
    QnNode *same = NULL;
    bool is_name_taken = false;
    for (guint i = 0; i < roster->nodes->len; i++) {
        QnNode *node = roster->nodes->pdata[i];
        bool has_name = g_str_equal(node->name, host->name);
        is_name_taken |= has_name;
        if (node->origin == QN_ORIGIN_HOST && node->address == host->address &&
            (host->address != INADDR_ANY || has_name))
            same = node;
    }
    if (!same && is_name_taken)
        return;
    if (!same)
        same = add_node(roster, host->name, QN_ORIGIN_HOST);
    else if (!same->is_leaving)
        return;
    same->is_leaving = false;
    same->address = host->address;
    g_free(same->dial);
    same->dial = g_strdup(host->name);
}

static void follow_hosts(QnRoster *roster)
{
    for (guint i = 0; i < roster->nodes->len; i++) {
        QnNode *node = roster->nodes->pdata[i];
        node->is_leaving |= node->origin == QN_ORIGIN_HOST;
    }
    g_autoptr(QnArena) arena = qn_arena_new();
    g_autoptr(GArray) hosts = qn_hosts_list(roster->hosts, arena);
    for (guint i = 0; i < hosts->len; i++)
        follow_host(roster, &g_array_index(hosts, QnHost, i));
}

/* A group cannot lose one rank. When a node is to leave, all finish their work and the rest form a new group.
 * And a group that cannot start may have one bad host, so from then on each of its nodes goes alone. */
static void review_group(const QnRoster *roster, QnGroup *group)
{
    const GPtrArray *nodes = qn_group_nodes(group);
    bool must_split = nodes->len > 1 && qn_group_cannot_start(group), must_end = must_split, is_busy = false,
         has_changed = false;
    for (guint i = 0; i < nodes->len; i++)
        must_end |= ((const QnNode *)nodes->pdata[i])->is_leaving;
    for (guint i = 0; i < nodes->len; i++) {
        QnNode *node = nodes->pdata[i];
        has_changed |= node->is_retiring != must_end;
        node->is_retiring = must_end;
        node->goes_alone |= must_split;
        is_busy |= node->n_tickets > 0;
    }
    if (has_changed)
        roster->owner->on_change(group, roster->owner->context);
    if (must_end && !is_busy)
        qn_group_stop(group);
}

static void remove_those_gone(QnRoster *roster)
{
    for (guint i = roster->groups->len; i-- > 0;)
        if (qn_group_has_stopped(roster->groups->pdata[i]))
            g_ptr_array_remove_index(roster->groups, i);
    for (guint i = roster->nodes->len; i-- > 0;) {
        QnNode *node = roster->nodes->pdata[i];
        if (node->group || !(node->is_leaving || node->origin == QN_ORIGIN_ATTACHED))
            continue;
        g_message("%s has left", node->name);
        g_ptr_array_remove_index(roster->nodes, i);
        roster->have_hosts_changed = true; /* its name is free for another address */
        qn_roster_review(roster);
    }
}

static void form_groups(QnRoster *roster, QnOrigin origin)
{
    GPtrArray *forming = NULL;
    for (guint i = 0; i < roster->nodes->len; i++) {
        QnNode *node = roster->nodes->pdata[i];
        if (node->group || node->origin != origin)
            continue;
        node->is_retiring = false;
        node->state = QN_NODE_STARTING;
        g_clear_pointer(&node->reason, g_free);
        GPtrArray *members = node->goes_alone || !forming ? g_ptr_array_new() : forming;
        g_ptr_array_add(members, node);
        bool is_full = node->goes_alone || members->len == roster->owner->config->group_size;
        if (is_full)
            g_ptr_array_add(roster->groups, qn_group_new(roster->owner, members, 0));
        if (!node->goes_alone)
            forming = is_full ? NULL : members;
    }
    if (forming)
        g_ptr_array_add(roster->groups, qn_group_new(roster->owner, forming, 0));
}

static gboolean on_review(void *context)
{
    QnRoster *roster = context;
    roster->review = 0;
    if (roster->is_stopping)
        return G_SOURCE_REMOVE;
    if (roster->have_hosts_changed && (!roster->is_patient || qn_hosts_are_known(roster->hosts))) {
        follow_hosts(roster);
        roster->have_hosts_changed = false;
    }
    for (guint i = 0; i < roster->groups->len; i++)
        review_group(roster, roster->groups->pdata[i]);
    remove_those_gone(roster);
    form_groups(roster, QN_ORIGIN_LOCAL);
    form_groups(roster, QN_ORIGIN_HOST);
    return G_SOURCE_REMOVE;
}

void qn_roster_review(QnRoster *roster)
{
    if (!roster->review)
        roster->review = g_timeout_add(0, on_review, roster);
}

static void on_hosts_changed(void *context)
{
    QnRoster *roster = context;
    roster->have_hosts_changed = true;
    roster->is_patient |= !qn_hosts_are_known(roster->hosts);
    qn_roster_review(roster);
}

QnRoster *qn_roster_new(const QnGroupOwner *owner, GError **error)
{
    QnRoster *roster = g_new0(QnRoster, 1);
    *roster = (QnRoster){.owner = owner,
                         .nodes = g_ptr_array_new_with_free_func((GDestroyNotify)qn_node_free),
                         .groups = g_ptr_array_new_with_free_func((GDestroyNotify)qn_group_free)};
    if (!(roster->hosts = qn_hosts_new(owner->config, on_hosts_changed, roster, error))) {
        qn_roster_free(roster);
        return NULL;
    }
    for (uint32_t i = 0; i < owner->config->n_local_nodes; i++) {
        g_autofree char *name = g_strdup_printf("local%u", i);
        add_node(roster, name, QN_ORIGIN_LOCAL)->part = i;
    }
    qn_roster_review(roster);
    return roster;
}

void qn_roster_free(QnRoster *roster)
{
    g_clear_handle_id(&roster->review, g_source_remove);
    g_clear_pointer(&roster->hosts, qn_hosts_free);
    g_ptr_array_unref(roster->groups);
    g_ptr_array_unref(roster->nodes);
    g_free(roster);
}

const GPtrArray *qn_roster_nodes(const QnRoster *roster)
{
    return roster->nodes;
}

bool qn_roster_is_complete(const QnRoster *roster)
{
    return qn_hosts_are_known(roster->hosts) && !roster->have_hosts_changed;
}

void qn_roster_beat(QnRoster *roster)
{
    for (guint i = 0; i < roster->groups->len; i++)
        qn_group_beat(roster->groups->pdata[i]);
    if (roster->is_patient)
        qn_roster_review(roster);
    roster->is_patient = false;
    if (!roster->is_stopping)
        qn_hosts_refresh(roster->hosts);
}

bool qn_roster_join(QnRoster *roster, const QnCaller *caller)
{
    if (roster->is_stopping || caller->n_nodes < 1 || caller->n_nodes > MAX_ATTACHED_NODES)
        return false;
    if (caller->number & QN_ATTACHED_GROUP) {
        GPtrArray *nodes = g_ptr_array_new();
        for (uint32_t i = 0; i < caller->n_nodes; i++) {
            g_autofree char *name = g_strdup_printf("attached%u", roster->n_attached++);
            g_ptr_array_add(nodes, add_node(roster, name, QN_ORIGIN_ATTACHED));
        }
        g_ptr_array_add(roster->groups, qn_group_new(roster->owner, nodes, caller->number));
    }
    for (guint i = 0; i < roster->groups->len; i++)
        if (qn_group_join(roster->groups->pdata[i], caller))
            return true;
    return false;
}

void qn_roster_stop(QnRoster *roster)
{
    roster->is_stopping = true;
    for (guint i = 0; i < roster->groups->len; i++)
        qn_group_stop(roster->groups->pdata[i]);
}

bool qn_roster_has_stopped(const QnRoster *roster)
{
    for (guint i = 0; i < roster->groups->len; i++)
        if (!qn_group_has_stopped(roster->groups->pdata[i]))
            return false;
    return true;
}
