/* What dispatch does around the placer, without records or arrays. */
#include "world.h"

#include <time.h>

static int64_t real_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void tell(World *world, MessageType type, const Attempt *attempt)
{
    world_send(world, true, (Message){type, attempt->ticket, attempt->job, attempt->node, 0, 0});
}

static void start_attempt(World *world, QnStay *stay)
{
    Attempt *attempt = stay->owner = g_new(Attempt, 1);
    *attempt = (Attempt){++world->last_ticket, (Job *)stay->want, (Node *)stay->device, stay};
    if (world->is_checked)
        check_sending(world, attempt);
    attempt->job->attempt = attempt;
    g_hash_table_insert(world->tickets, &attempt->ticket, attempt);
    g_queue_push_tail(&attempt->node->attempts, attempt);
    world->n_sent++;
    world->trace = qn_mix(qn_mix(world->trace, stay->want->id), attempt->node - world->nodes);
    tell(world, RUN, attempt);
}

static void abandon(World *world, Attempt *attempt)
{
    attempt->job->attempt = NULL;
    tell(world, CANCEL, attempt);
}

static void on_alarm(World *world, const Message *message);

static void step(World *world, QnEvent event)
{
    g_array_set_size(world->actions, 0);
    int64_t started_ns = real_ns();
    qn_placer_step(world->placer, world->now_ns, &event, world->actions);
    world->placer_ns[event.kind == QN_EVENT_ALARM] += real_ns() - started_ns;
    for (guint i = 0; i < world->actions->len; i++) {
        const QnAction *action = &g_array_index(world->actions, QnAction, i);
        world->n_abandoned += action->kind == QN_ACTION_ABANDON;
        if (action->kind == QN_ACTION_SEND)
            start_attempt(world, action->stay);
        else if (action->kind == QN_ACTION_ABANDON)
            abandon(world, action->stay->owner);
        else
            tell(world, RECALL, action->stay->owner);
    }
    if (qn_placer_alarm_ns(world->placer) < world->alarm_ns)
        world_plan(world, world->alarm_ns = qn_placer_alarm_ns(world->placer), on_alarm, (Message){0});
}

static void on_alarm(World *world, const Message *message G_GNUC_UNUSED)
{
    if (world->now_ns != world->alarm_ns)
        return;
    world->alarm_ns = INT64_MAX;
    step(world, (QnEvent){.kind = QN_EVENT_ALARM});
}

static void offer(World *world, Job *job)
{
    job->waiting_since_ns = world->now_ns;
    step(world, (QnEvent){.kind = QN_EVENT_JOB_READY, .want = &job->want});
}

/* The job itself counts as ended once its parts stand for it. */
static void split(World *world, Job *job)
{
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    job->want.units = job->rows;
    qn_placer_cut(world->placer, &(QnCutting){job->want, job->rows, job->rows, .is_repeatable = false},
                  sizes);
    uint64_t rows_left = job->rows;
    for (guint i = 0; i < sizes->len; i++) {
        Job *part = g_memdup2(job, sizeof *job);
        rows_left -= part->want.units = g_array_index(sizes, uint64_t, i);
        part->want.part = i;
        part->want.whole_units = job->rows;
        part->work_ns *= (double)part->want.units / (double)job->rows;
        g_ptr_array_add(world->jobs, part);
        offer(world, part);
    }
    g_assert_cmpuint(rows_left, ==, sizes->len ? 0 : job->rows);
    job->n_ends += sizes->len > 0;
    if (sizes->len == 0)
        world_plan(world, world->now_ns + 1000 * MS, gateway_submit, (Message){.job = job});
}

void gateway_submit(World *world, const Message *message)
{
    message->job->want.id = ++world->last_id;
    (message->job->rows ? split : offer)(world, message->job);
}

void gateway_cancel(World *world, const Message *message)
{
    Job *job = message->job;
    Attempt *attempt = job->attempt;
    job->n_ends += job->want.line || attempt;
    if (job->want.line) {
        step(world, (QnEvent){.kind = QN_EVENT_JOB_WITHDRAWN, .want = &job->want});
    } else if (attempt) {
        abandon(world, attempt);
        step(world, (QnEvent){.kind = QN_EVENT_STAY_CANCELLED, .stay = attempt->stay});
    }
}

/* Closes its ticket. Returns whether its job still depended on it. */
static bool leave(World *world, Attempt *attempt, bool has_run, const QnCosts *costs)
{
    Attempt left = *attempt;
    bool is_wanted = left.job->attempt == attempt;
    left.job->attempt = is_wanted ? NULL : left.job->attempt;
    left.job->waiting_since_ns = world->now_ns;
    left.node->idle_since_ns = world->now_ns;
    g_queue_remove(&left.node->attempts, attempt);
    g_hash_table_remove(world->tickets, &left.ticket);
    step(world, (QnEvent){.kind = is_wanted && !has_run ? QN_EVENT_STAY_RETURNED : QN_EVENT_STAY_LEFT,
                          .stay = left.stay,
                          .costs = costs});
    return is_wanted;
}

static void put_block(World *world, Node *node, QnBlockState block)
{
    QnBlockState *kept = g_memdup2(&block, sizeof block);
    g_hash_table_replace(node->device.blocks, &kept->id, kept);
    step(world, (QnEvent){.kind = QN_EVENT_BLOCK_CHANGED, .device = &node->device, .block = kept});
}

void gateway_open(World *world, const Message *message)
{
    Node *node = message->node;
    if (node->is_open)
        return;
    if (node->pinned_bytes)
        put_block(world, node, (QnBlockState){N_DATASETS + 1, node->pinned_bytes, 1, 1});
    node->is_open = true;
    node->idle_since_ns = world->now_ns;
    step(world, (QnEvent){.kind = QN_EVENT_DEVICE_OPENED, .device = &node->device});
}

void gateway_lose(World *world, const Message *message)
{
    Node *node = message->node;
    node_crash(node);
    node->is_open = false;
    g_hash_table_remove_all(node->device.blocks);
    step(world, (QnEvent){.kind = QN_EVENT_DEVICE_CLOSED, .device = &node->device});
    for (Attempt *attempt; (attempt = g_queue_peek_head(&node->attempts)); world->n_lost++) {
        Job *job = attempt->job;
        bool was_bystander = attempt->stay->is_staged;
        if (leave(world, attempt, !was_bystander, NULL) && !was_bystander)
            offer(world, job);
    }
}

void gateway_receive(World *world, const Message *message)
{
    Attempt *attempt = g_hash_table_lookup(world->tickets, &message->ticket);
    Job *job = message->job;
    if (message->type == FETCHED && message->life == message->node->life) {
        put_block(world, message->node, (QnBlockState){job->dataset.block, job->dataset.size_bytes, 1, 0});
    } else if (!attempt) {
        world->n_dropped++;
    } else if (message->type == COMPILING || message->type == STARTED) {
        step(world, (QnEvent){.kind = message->type == STARTED ? QN_EVENT_STAY_STARTED : QN_EVENT_STAY_PARKED,
                              .stay = attempt->stay});
    } else if (message->type != SUCCEEDED) {
        world->n_recalled += leave(world, attempt, false, NULL);
    } else if (leave(world, attempt, true, &(QnCosts){.run_ns = message->run_ns, .compile_ns = 300 * MS})) {
        job->n_ends++;
        world->last_end_ns = world->now_ns;
        if (world->is_endless)
            gateway_submit(world, message);
    }
}
