/* usage: quern-simulation            the tests
 *        quern-simulation storm N    N seeds of the first test
 *        quern-simulation cost       the real time that a placement takes, in a small cluster and a large one
 */
#include "scenario.h"

#include <stdio.h>

enum { EXIT_MISSED = 3 };
#define MAX_SLACK 1.15
#define MAX_COST_RATIO 3.0

static uint32_t n_storms = 20;

static World *run_storm(uint32_t seed)
{
    World *world = scenario_cluster(seed, 2 + seed % 11);
    world->is_checked = true;
    scenario_storm(world, 200);
    world_run(world, UINT64_MAX);
    check_ends(world);
    return world;
}

static void test_every_job_ends_once_through_losses_and_late_messages(void)
{
    uint64_t n_recalled = 0, n_abandoned = 0, n_lost = 0, n_dropped = 0;
    for (uint32_t seed = 1; seed <= n_storms; seed++) {
        g_test_message("seed %u", seed);
        g_autoptr(World) world = run_storm(seed);
        n_recalled += world->n_recalled;
        n_abandoned += world->n_abandoned;
        n_lost += world->n_lost;
        n_dropped += world->n_dropped;
    }
    g_assert_true(n_recalled && n_abandoned && n_lost && n_dropped);
}

static void test_a_seed_gives_the_same_run_again(void)
{
    g_autoptr(World) first = run_storm(7), second = run_storm(7), other = run_storm(18);
    g_assert_cmpuint(first->trace, ==, second->trace);
    g_assert_cmpuint(first->trace, !=, other->trace);
}

static void submit_many(World *world, uint32_t n_jobs, bool with_datasets)
{
    for (uint32_t i = 0; i < n_jobs; i++) {
        Job *job = scenario_job(world);
        if (with_datasets && i % 4 == 0)
            scenario_use_dataset(world, job);
        world_plan(world, 0, gateway_submit, (Message){.job = job});
    }
}

static void test_mixed_work_ends_near_its_lower_bound_and_ahead_of_round_robin(void)
{
    for (uint32_t seed = 1; seed <= 6; seed++) {
        g_autoptr(World) world = scenario_cluster(seed, seed % 2 ? 10 : 20);
        submit_many(world, 200 * world->n_nodes, seed > 4);
        world_run(world, UINT64_MAX);
        check_ends(world);
        double taken_ns = (double)world->last_end_ns, bound_ns = scenario_lower_bound_ns(world, 0);
        g_test_message("seed %u: %.3f of the lower bound, %.3f of round-robin", seed, taken_ns / bound_ns,
                       taken_ns / scenario_round_robin_ns(world));
        g_assert_cmpfloat(taken_ns, <=, MAX_SLACK * bound_ns);
        g_assert_cmpfloat(taken_ns, <, scenario_round_robin_ns(world));
    }
}

/* Whether the GPUs are as fast as the CPUs or 60 times faster. The first run knows no times. */
static void test_a_split_job_ends_near_its_lower_bound(void)
{
    for (uint32_t program = 0; program < N_PROGRAMS; program++) {
        g_autoptr(World) world = scenario_cluster(program, 10);
        for (int run = 0; run < 3; run++) {
            int64_t started_ns = world->now_ns;
            Job *job = scenario_job(world);
            guint first = world->jobs->len - 1;
            job->program = program;
            job->want.program = job->want.work = 1;
            job->work_ns = 600000 * MS;
            job->rows = 100003;
            world_plan(world, 0, gateway_submit, (Message){.job = job});
            world_run(world, UINT64_MAX);
            check_ends(world);
            double slack = (double)(world->last_end_ns - started_ns) / scenario_lower_bound_ns(world, first);
            g_test_message("program %u, run %d: %.3f of the lower bound", program, run, slack);
            g_assert_cmpfloat(slack, <=, run ? MAX_SLACK : 2);
        }
    }
}

typedef struct {
    double all_ns, without_alarms_ns;
} Cost;

/* The queue keeps its length. Arrivals and news count too. Alarms come by the clock, so that a small cluster
 * has more of them for each placement. */
static Cost time_placement(uint32_t n_nodes, uint32_t n_jobs)
{
    enum { N_WARMING = 40000, N_TIMED = 10000, N_ROUNDS = 7 };
    g_autoptr(World) world = scenario_cluster(1, n_nodes);
    world->is_endless = true;
    submit_many(world, n_jobs, true);
    world_run(world, N_WARMING);
    Cost least = {G_MAXDOUBLE, G_MAXDOUBLE};
    for (int round = 0; round < N_ROUNDS; round++) {
        world->placer_ns[0] = world->placer_ns[1] = 0;
        world_run(world, world->n_sent + N_TIMED);
        least.all_ns = MIN(least.all_ns, (double)(world->placer_ns[0] + world->placer_ns[1]) / N_TIMED);
        least.without_alarms_ns = MIN(least.without_alarms_ns, (double)world->placer_ns[0] / N_TIMED);
    }
    printf("%u nodes, %u queued jobs: %.1f µs a placement, %.1f without alarms\n", n_nodes, n_jobs,
           least.all_ns / 1000, least.without_alarms_ns / 1000);
    return least;
}

static int measure_cost(void)
{
    Cost small = time_placement(10, 10000), large = time_placement(1000, 1000000);
    double ratio = large.all_ns / small.all_ns,
           bare_ratio = large.without_alarms_ns / small.without_alarms_ns;
    bool is_met = MAX(ratio, bare_ratio) <= MAX_COST_RATIO;
    printf("ratios %.2f and %.2f; at most %g: %s\n", ratio, bare_ratio, MAX_COST_RATIO,
           is_met ? "met" : "missed");
    return is_met ? 0 : EXIT_MISSED;
}

#define ADD(name) g_test_add_func("/simulation/" #name, test_##name)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    if (argc == 2 && g_str_equal(argv[1], "cost"))
        return measure_cost();
    if (argc == 3 && g_str_equal(argv[1], "storm"))
        n_storms = (uint32_t)g_ascii_strtoull(argv[2], NULL, 10);
    ADD(every_job_ends_once_through_losses_and_late_messages);
    ADD(a_seed_gives_the_same_run_again);
    ADD(mixed_work_ends_near_its_lower_bound_and_ahead_of_round_robin);
    ADD(a_split_job_ends_near_its_lower_bound);
    return g_test_run();
}
