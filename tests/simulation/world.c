#include "world.h"

typedef struct {
    int64_t at_ns;
    uint64_t number;
    Handler handler;
    Message message;
} Happening;

static int compare_happenings(const void *first, const void *second, void *context G_GNUC_UNUSED)
{
    const Happening *a = first, *b = second;
    return a->at_ns != b->at_ns ? (a->at_ns > b->at_ns) - (a->at_ns < b->at_ns)
                                : (a->number > b->number) - (a->number < b->number);
}

static bool never_emulate(const QnDemand *demand G_GNUC_UNUSED, const void *context G_GNUC_UNUSED)
{
    return false;
}

World *world_new(uint32_t seed, uint32_t n_nodes)
{
    World *world = g_new(World, 1);
    *world = (World){.random = g_rand_new_with_seed(seed),
                     .now_ns = 1,
                     .agenda = g_tree_new_full(compare_happenings, NULL, g_free, NULL),
                     .n_nodes = n_nodes,
                     .nodes = g_new0(Node, n_nodes),
                     .jobs = g_ptr_array_new_with_free_func(g_free),
                     .noise = 0.1,
                     .most_delay_ns = MS / 5,
                     .placer = qn_placer_new(never_emulate, NULL),
                     .actions = g_array_new(FALSE, FALSE, sizeof(QnAction)),
                     .tickets = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                     .alarm_ns = INT64_MAX};
    return world;
}

void world_free(World *world)
{
    qn_placer_free(world->placer);
    for (Node *node = world->nodes; node < world->nodes + world->n_nodes; node++) {
        node_crash(node);
        g_queue_clear(&node->attempts);
        g_hash_table_unref(node->device.blocks);
    }
    g_hash_table_unref(world->tickets);
    g_array_unref(world->actions);
    g_ptr_array_unref(world->jobs);
    g_free(world->nodes);
    g_tree_unref(world->agenda);
    g_rand_free(world->random);
    g_free(world);
}

void world_plan(World *world, int64_t at_ns, Handler handler, Message message)
{
    Happening happening = {MAX(at_ns, world->now_ns), world->n_planned++, handler, message};
    g_tree_insert(world->agenda, g_memdup2(&happening, sizeof happening), NULL);
}

void world_send(World *world, bool is_to_node, Message message)
{
    int64_t *latest_ns = is_to_node ? &message.node->inbound_ns : &message.node->outbound_ns;
    int64_t delay_ns = (int64_t)(g_rand_double(world->random) * (double)world->most_delay_ns);
    *latest_ns = MAX(*latest_ns, world->now_ns + delay_ns);
    message.life = message.node->life;
    world_plan(world, *latest_ns, is_to_node ? node_receive : gateway_receive, message);
}

void world_run(World *world, uint64_t most_sent)
{
    for (GTreeNode *first; world->n_sent < most_sent && (first = g_tree_node_first(world->agenda));) {
        g_autofree Happening *happening = g_tree_node_key(first);
        g_tree_steal(world->agenda, happening);
        world->now_ns = happening->at_ns;
        happening->handler(world, &happening->message);
        if (world->is_checked)
            check_waiting(world);
    }
}
