/* What must hold whatever happens. These use the simulation's own account of devices, and not the placer's.
 */
#include "world.h"

static bool suits(const Node *node, const Job *job)
{
    const QnSelector *selector = &job->want.demand.selector;
    return node->is_open && (selector->kind < 0 || selector->kind == (int)node->target.info.kind) &&
           (!selector->node || g_str_equal(selector->node, node->name)) &&
           job->want.demand.total_bytes <= node->target.info.memory_bytes;
}

static bool fits(const Node *node, const Job *job)
{
    return suits(node, job) &&
           job->want.demand.total_bytes + node->pinned_bytes <= node->target.info.memory_bytes;
}

/* A job that pins keep from every device is sent to be refused by one. */
void check_sending(const World *world, const Attempt *attempt)
{
    const Job *job = attempt->job;
    g_assert_cmpuint(job->n_ends, ==, 0);
    g_assert_null(job->attempt);
    g_assert_true(suits(attempt->node, job));
    for (const Node *other = world->nodes; other < world->nodes + world->n_nodes; other++)
        g_assert_true(fits(attempt->node, job) || !fits(other, job));

    uint32_t n_on_device = 0;
    for (const GList *link = attempt->node->attempts.head; link; link = link->next)
        n_on_device += !((const Attempt *)link->data)->stay->is_parked;
    g_assert_cmpuint(n_on_device, <, job->work_ns <= MS && !qn_want_is_part(&job->want) ? 64 : 2);
}

/* The most that the placer may believe the job to take there: a slower kind than any that has been tried is
 * taken to be 16 times as slow, a sample may be a spike, and compiling and fetching come first. */
static double most_believed_ns(const World *world, const Node *node, const Job *job)
{
    double slowest_ns = 0;
    for (const Node *other = world->nodes; other < world->nodes + world->n_nodes; other++)
        slowest_ns =
            MAX(slowest_ns, node_run_ns(other, job) * (other->target.info.kind == QN_KIND_GPU ? 16 : 1));
    return MAX(slowest_ns, node_run_ns(node, job)) * (world->spike_chance > 0 ? 10 : 1) + 500 * MS +
           (double)job->dataset.size_bytes;
}

/* A job waits beside an idle device that suits it only for another that is busy, and not for much longer than
 * it was believed to take there. */
static void check_passed_over(const World *world, const Node *idle, const Job *job)
{
    bool has_alternative = false;
    for (const Node *other = world->nodes; other < world->nodes + world->n_nodes; other++)
        has_alternative |= other->attempts.length > 0 && fits(other, job);
    int64_t waited_ns = world->now_ns - MAX(idle->idle_since_ns, job->waiting_since_ns);
    g_assert_cmpfloat(waited_ns, <=, has_alternative ? 2 * most_believed_ns(world, idle, job) : 5 * MS);
}

void check_waiting(const World *world)
{
    for (const Node *node = world->nodes; node < world->nodes + world->n_nodes; node++) {
        for (guint i = 0; node->is_open && node->attempts.length == 0 && i < world->jobs->len; i++) {
            const Job *job = world->jobs->pdata[i];
            if ((job->want.line || (job->attempt && job->attempt->stay->is_staged)) && fits(node, job))
                check_passed_over(world, node, job);
        }
    }
}

void check_ends(const World *world)
{
    for (guint i = 0; i < world->jobs->len; i++)
        g_assert_cmpuint(((const Job *)world->jobs->pdata[i])->n_ends, ==, 1);
    g_assert_cmpuint(g_hash_table_size(world->tickets), ==, 0);
    g_assert_cmpint(qn_placer_alarm_ns(world->placer), ==, INT64_MAX);
}
