#include "scenario.h"

static uint32_t below(World *world, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(world->random, 0, (int)limit);
}

static void make_node(Node *node, uint32_t number)
{
    bool is_gpu = number % 5 == 0;
    uint64_t memory_bytes = is_gpu ? 1024 * MIB : 4096 * MIB;
    g_snprintf(node->name, sizeof node->name, "n%u", number);
    g_snprintf(node->id, sizeof node->id, "%s/%s0", node->name, is_gpu ? "gpu" : "cpu");
    node->speed = number % 5 > 2 ? 2 : 1;
    node->home =
        (QnInventory){.host = node->name, .n_cores = (uint32_t)node->speed, .memory_bytes = 4096 * MIB};
    node->target = (QnTargetInfo){.backend = QN_BACKEND_OPENCL,
                                  .info = {is_gpu ? QN_KIND_GPU : QN_KIND_CPU, "made up",
                                           .languages = 1 << QN_LANGUAGE_OPENCL, .memory_bytes = memory_bytes,
                                           .max_buffer_bytes = memory_bytes}};
    node->device = (QnDeviceInventory){
        node->id,   node->name,    0,
        1,          &node->target, g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
        &node->home};
}

World *scenario_cluster(uint32_t seed, uint32_t n_nodes)
{
    World *world = world_new(seed, n_nodes);
    for (uint32_t i = 0; i < n_nodes; i++) {
        make_node(&world->nodes[i], i);
        world_plan(world, 0, gateway_open, (Message){.node = &world->nodes[i]});
    }
    return world;
}

Job *scenario_job(World *world)
{
    Job *job = g_new0(Job, 1);
    uint32_t size = below(world, 3);
    job->program = below(world, N_PROGRAMS);
    job->work_ns = (double)(100 * MS << size);
    job->want = (QnWant){
        .demand = {{-1, -1, -1, NULL, NULL, NULL}, QN_LANGUAGE_OPENCL, MIB << size, MIB << size, 0, false},
        .program = 1 + job->program,
        .work = qn_mix(1 + job->program, size << 8),
        .units = MIB << size};
    g_ptr_array_add(world->jobs, job);
    return job;
}

void scenario_use_dataset(World *world, Job *job)
{
    job->dataset = (QnNeed){.block = 1 + below(world, N_DATASETS), .size_bytes = 64 * MIB};
    job->want.blocks = (QnNeeds){1, &job->dataset};
    job->want.demand.total_bytes += job->dataset.size_bytes;
}

static void vary(World *world, Job *job)
{
    QnDemand *demand = &job->want.demand;
    job->want.priority = below(world, 4) ? 0 : (int64_t)below(world, 3) - 1;
    switch (below(world, 12)) {
    case 0:
        demand->selector.kind = below(world, 2) ? QN_KIND_GPU : QN_KIND_CPU;
        break;
    case 1:
        demand->selector.node = world->nodes[below(world, world->n_nodes)].name;
        break;
    case 2:
    case 3:
        demand->total_bytes = MIB * (1 + below(world, 2000));
        break;
    case 4:
    case 5:
        scenario_use_dataset(world, job);
        break;
    case 6:
        job->rows = below(world, 4) ? 0 : 1 + below(world, 3000);
        job->want.work += job->rows;
        break;
    case 7:
        if (below(world, 4) == 0) { /* far longer than anything could predict */
            job->work_ns *= 300;
            job->want.work += world->jobs->len;
        }
        break;
    case 8:
    case 9:
        job->work_ns = MS / 100.0;
        job->want.work = ~job->want.work;
        break;
    default:
        break;
    }
}

void scenario_storm(World *world, uint32_t n_jobs)
{
    const uint32_t span_ms = 20 * n_jobs;
    world->spike_chance = below(world, 2) * 0.02;
    world->repeat_chance = 0.1;
    world->most_delay_ns = MS << below(world, 5);
    for (uint32_t i = 0; i < n_jobs; i++) {
        Job *job = scenario_job(world);
        int64_t at_ns = MS * (below(world, 2) ? below(world, span_ms) : span_ms / 4 * below(world, 4));
        vary(world, job);
        world_plan(world, at_ns, gateway_submit, (Message){.job = job});
        if (below(world, 10) == 0)
            world_plan(world, at_ns + MS * below(world, 1000), gateway_cancel, (Message){.job = job});
    }
    for (uint32_t i = 0; i < world->n_nodes; i++) {
        Message about = {.node = &world->nodes[below(world, world->n_nodes)]};
        int64_t at_ns = MS * below(world, span_ms);
        world->nodes[i].pinned_bytes = below(world, 3) ? 0 : 600 * MIB;
        world_plan(world, at_ns, gateway_lose, about);
        world_plan(world, at_ns + MS * (1 + below(world, 2000)), gateway_open, about);
    }
}

/* The CPUs are all alike but for a factor, so the best division gives the GPUs those programs at which they
 * are furthest ahead. This searches for the time at which both sides finish together. */
double scenario_lower_bound_ns(const World *world, guint first)
{
    double work_ns[N_PROGRAMS] = {0}, gpu_speeds[N_PROGRAMS] = {0}, cpu_speed = 0, low_ns = 0, high_ns = 0;
    for (guint i = first; i < world->jobs->len; i++) {
        const Job *job = world->jobs->pdata[i];
        work_ns[job->program] += qn_want_is_part(&job->want) ? 0 : job->work_ns;
        high_ns += job->work_ns;
    }
    for (const Node *node = world->nodes; node < world->nodes + world->n_nodes; node++) {
        cpu_speed += node->target.info.kind == QN_KIND_CPU ? node->speed : 0;
        for (uint32_t program = 0; node->target.info.kind == QN_KIND_GPU && program < N_PROGRAMS; program++)
            gpu_speeds[program] += 1 / node_run_ns(node, &(Job){.program = program, .work_ns = 1});
    }
    while (high_ns - low_ns > 1000) {
        double time_ns = (low_ns + high_ns) / 2, cpu_work_ns = 0;
        for (uint32_t program = 0; program < N_PROGRAMS; program++) {
            double left_ns = time_ns;
            for (uint32_t other = 0; other < N_PROGRAMS; other++)
                left_ns -= gpu_speeds[other] > gpu_speeds[program] ? work_ns[other] / gpu_speeds[other] : 0;
            cpu_work_ns += MAX(work_ns[program] - MAX(left_ns, 0) * gpu_speeds[program], 0);
        }
        *(cpu_work_ns > time_ns * cpu_speed ? &low_ns : &high_ns) = time_ns;
    }
    return low_ns;
}

double scenario_round_robin_ns(const World *world)
{
    double longest_ns = 0;
    for (uint32_t i = 0; i < world->n_nodes; i++) {
        double busy_ns = 0;
        for (guint j = i; j < world->jobs->len; j += world->n_nodes)
            busy_ns += node_run_ns(&world->nodes[i], world->jobs->pdata[j]);
        longest_ns = MAX(longest_ns, busy_ns);
    }
    return longest_ns;
}
