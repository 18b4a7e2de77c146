/* As an agent does, a node fetches and compiles for all its tasks at once, and runs the oldest that is ready.
 */
#include "world.h"

#include <string.h>

enum { COMPILE_NS = 300 * MS };
#define NETWORK_NS_PER_BYTE 0.5

typedef struct Task {
    Message order;
    int64_t ready_ns;
} Task;

double node_run_ns(const Node *node, const Job *job)
{
    static const double gpu_speeds[N_PROGRAMS] = {2, 40, 6, 20, 3, 60, 10, 1};
    return job->work_ns / (node->target.info.kind == QN_KIND_GPU ? gpu_speeds[job->program] : node->speed);
}

static void reply(World *world, MessageType type, Message about)
{
    about.type = type;
    world_send(world, false, about);
}

static void advance(World *world, const Message *about);

static void end_task(World *world, Task *task, MessageType how)
{
    Message order = task->order;
    reply(world, how, order);
    if (g_rand_double(world->random) < world->repeat_chance) {
        order.type = how;
        world_plan(world, order.node->outbound_ns + 50 * MS, gateway_receive, order);
    }
    order.node->running = order.node->running == task ? NULL : order.node->running;
    g_queue_remove(&order.node->tasks, task);
    g_free(task);
    advance(world, &order);
}

static void on_ran(World *world, const Message *order)
{
    Task *task = order->node->running;
    if (task && task->order.ticket == order->ticket)
        end_task(world, task, SUCCEEDED);
}

static void advance(World *world, const Message *about)
{
    Node *node = about->node;
    for (const GList *link = node->tasks.head; link && !node->running; link = link->next) {
        Task *task = link->data;
        if (task->ready_ns > world->now_ns)
            continue;
        double factor = 1 + g_rand_double_range(world->random, -world->noise, world->noise);
        factor *= g_rand_double(world->random) < world->spike_chance ? 10 : 1;
        task->order.run_ns = (int64_t)(node_run_ns(node, task->order.job) * factor);
        node->running = task;
        reply(world, STARTED, task->order);
        world_plan(world, world->now_ns + task->order.run_ns, on_ran, task->order);
    }
}

static void on_fetched(World *world, const Message *order)
{
    if (order->life == order->node->life)
        reply(world, FETCHED, *order);
}

static void take_order(World *world, const Message *order)
{
    Node *node = order->node;
    const Job *job = order->job;
    int64_t *compiled_ns = &node->compiled_ns[job->program], fetched_ns = 0;
    *compiled_ns = *compiled_ns ? *compiled_ns : world->now_ns + COMPILE_NS;
    if (*compiled_ns > world->now_ns)
        reply(world, COMPILING, *order);
    if (job->want.blocks.count) {
        int64_t *at_ns = &node->fetched_ns[job->dataset.block - 1];
        if (!*at_ns) {
            *at_ns = world->now_ns + (int64_t)(NETWORK_NS_PER_BYTE * (double)job->dataset.size_bytes);
            world_plan(world, *at_ns, on_fetched, *order);
        }
        fetched_ns = *at_ns;
    }
    Task task = {*order, MAX(*compiled_ns, fetched_ns)};
    g_queue_push_tail(&node->tasks, g_memdup2(&task, sizeof task));
    world_plan(world, task.ready_ns, advance, *order);
}

void node_receive(World *world, const Message *message)
{
    Node *node = message->node;
    if (message->life != node->life)
        return;
    if (message->type == RUN) {
        take_order(world, message);
        return;
    }
    for (const GList *link = node->tasks.head; link; link = link->next) {
        Task *task = link->data;
        if (task->order.ticket == message->ticket && (message->type == CANCEL || task != node->running)) {
            end_task(world, task, message->type == CANCEL ? CANCELLED : RECALLED);
            return;
        }
    }
}

/* Its compiled programs are on disk. */
void node_crash(Node *node)
{
    node->life++;
    node->running = NULL;
    g_queue_clear_full(&node->tasks, g_free);
    memset(node->fetched_ns, 0, sizeof node->fetched_ns);
}
