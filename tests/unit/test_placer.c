#include "scheduler/placer.h"

enum { NO_LANGUAGE = -1, OPENCL = 1 << QN_LANGUAGE_OPENCL };

static const QnTargetInfo cpu_targets[] = {
    {.backend = QN_BACKEND_HOST,
     .info = {QN_KIND_CPU, "Plain CPU", .languages = 1 << QN_LANGUAGE_C, .memory_bytes = 1000,
              .max_buffer_bytes = 1000}},
    {.backend = QN_BACKEND_OPENCL,
     .info = {QN_KIND_CPU, "Plain CPU", .languages = OPENCL, .memory_bytes = 1000, .max_buffer_bytes = 500}},
};
static const QnTargetInfo gpu_target = {
    .backend = QN_BACKEND_OPENCL,
    .info = {QN_KIND_GPU, "Fast Card", .languages = OPENCL, .memory_bytes = 100, .max_buffer_bytes = 100}};
static const QnDeviceInventory cpu = {"a/cpu0", "a", 0, 2, cpu_targets, NULL},
                               other_cpu = {"b/cpu0", "b", 0, 2, cpu_targets, NULL},
                               gpu = {"a/gpu0", "a", 2, 1, &gpu_target, NULL};

static QnWant want(int64_t id, int language)
{
    return (QnWant){
        .id = id, .demand = {.selector = {.kind = -1, .backend = -1, .emulated = -1}, .language = language}};
}

/* Applies an event, and gives the one action that follows, or zeros. */
static QnAction step(QnPlacer *placer, QnEvent event)
{
    g_autoptr(GArray) actions = g_array_new(FALSE, FALSE, sizeof(QnAction));
    qn_placer_step(placer, &event, actions);
    g_assert_cmpuint(actions->len, <=, 1);
    return actions->len ? g_array_index(actions, QnAction, 0) : (QnAction){0};
}

/* The id of the device that the job goes to, or NULL if it waits. */
static const char *submit(QnPlacer *placer, const QnWant *job)
{
    QnAction action = step(placer, (QnEvent){.kind = QN_EVENT_JOB_READY, .want = job});
    return action.device ? action.device->id : NULL;
}

/* The id of the job that the device gets, or 0. */
static int64_t tell(QnPlacer *placer, QnEventKind kind, const QnDeviceInventory *device)
{
    QnAction action = step(placer, (QnEvent){.kind = kind, .device = device});
    g_assert_true(!action.want || action.device == device);
    return action.want ? action.want->id : 0;
}

static void test_a_device_meets_a_demand_only_in_every_respect(void)
{
    QnDemand any = want(1, QN_LANGUAGE_OPENCL).demand, demands[8];
    for (size_t i = 0; i < G_N_ELEMENTS(demands); i++)
        demands[i] = any;
    demands[0].selector.kind = QN_KIND_GPU;
    demands[1].selector.backend = QN_BACKEND_HOST;
    demands[2].selector.node = "b";
    demands[3].selector.id = "a/cpu1";
    demands[4].selector.name = "card";
    demands[5].language = QN_LANGUAGE_CUDA;
    demands[6].total_bytes = 1001;
    demands[7].largest_bytes = 501;
    g_assert_true(qn_demand_match(&any, &cpu) == &cpu_targets[1]);
    for (size_t i = 0; i < G_N_ELEMENTS(demands); i++)
        g_assert_null(qn_demand_match(&demands[i], &cpu));
    g_assert_true(qn_demand_match(&demands[4], &gpu) == &gpu_target);
}

static void test_kernels_go_to_a_gpu_first_and_jobs_without_any_to_a_cpu(void)
{
    g_autoptr(QnPlacer) placer = qn_placer_new();
    tell(placer, QN_EVENT_DEVICE_OPENED, &other_cpu);
    tell(placer, QN_EVENT_DEVICE_OPENED, &gpu);
    tell(placer, QN_EVENT_DEVICE_OPENED, &cpu);
    QnWant jobs[] = {want(1, NO_LANGUAGE), want(2, QN_LANGUAGE_OPENCL), want(3, QN_LANGUAGE_OPENCL),
                     want(4, QN_LANGUAGE_OPENCL)};
    g_assert_cmpstr(submit(placer, &jobs[0]), ==, cpu.id);
    g_assert_cmpstr(submit(placer, &jobs[1]), ==, gpu.id);
    g_assert_cmpstr(submit(placer, &jobs[2]), ==, other_cpu.id);
    g_assert_null(submit(placer, &jobs[3]));
}

static void test_higher_priority_goes_first_and_then_the_oldest(void)
{
    g_autoptr(QnPlacer) placer = qn_placer_new();
    QnWant jobs[] = {want(4, QN_LANGUAGE_C), want(3, QN_LANGUAGE_OPENCL), want(2, QN_LANGUAGE_C),
                     want(1, QN_LANGUAGE_C)};
    jobs[0].priority = 5;
    jobs[3].priority = -5;
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        g_assert_null(submit(placer, &jobs[i]));
    g_assert_cmpint(tell(placer, QN_EVENT_DEVICE_OPENED, &cpu), ==, 4);
    const int64_t then[] = {2, 3, 1, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(then); i++)
        g_assert_cmpint(tell(placer, QN_EVENT_JOB_LEFT, &cpu), ==, then[i]);
}

static void test_a_job_that_cannot_be_placed_blocks_no_other(void)
{
    g_autoptr(QnPlacer) placer = qn_placer_new();
    QnWant large = want(1, QN_LANGUAGE_OPENCL), small = want(2, QN_LANGUAGE_OPENCL);
    large.demand.total_bytes = 101;
    submit(placer, &large);
    submit(placer, &small);
    g_assert_cmpint(tell(placer, QN_EVENT_DEVICE_OPENED, &gpu), ==, small.id);
    g_assert_cmpint(tell(placer, QN_EVENT_JOB_LEFT, &gpu), ==, 0);
    g_assert_cmpint(tell(placer, QN_EVENT_DEVICE_OPENED, &cpu), ==, large.id);
}

static void test_neither_a_withdrawn_job_nor_a_closed_device_is_used(void)
{
    g_autoptr(QnPlacer) placer = qn_placer_new();
    QnWant jobs[] = {want(1, NO_LANGUAGE), want(2, NO_LANGUAGE), want(3, NO_LANGUAGE)};
    tell(placer, QN_EVENT_DEVICE_OPENED, &cpu);
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        submit(placer, &jobs[i]);
    step(placer, (QnEvent){.kind = QN_EVENT_JOB_WITHDRAWN, .want = &jobs[1]});
    g_assert_cmpint(tell(placer, QN_EVENT_DEVICE_CLOSED, &cpu), ==, 0);
    g_assert_cmpint(tell(placer, QN_EVENT_JOB_LEFT, &cpu), ==, 0);
    g_assert_false(qn_placer_preview(placer, &jobs[2], &(QnAction){0}));
    g_assert_cmpint(tell(placer, QN_EVENT_DEVICE_OPENED, &cpu), ==, 3);
}

static void test_a_job_that_waits_for_a_compiler_leaves_its_device_free(void)
{
    g_autoptr(QnPlacer) placer = qn_placer_new();
    QnWant jobs[] = {want(1, QN_LANGUAGE_C), want(2, QN_LANGUAGE_C), want(3, QN_LANGUAGE_C)};
    tell(placer, QN_EVENT_DEVICE_OPENED, &cpu);
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++)
        submit(placer, &jobs[i]);
    g_assert_cmpint(tell(placer, QN_EVENT_JOB_PARKED, &cpu), ==, 2);
    g_assert_cmpint(tell(placer, QN_EVENT_JOB_UNPARKED, &cpu), ==, 0);
    g_assert_cmpint(tell(placer, QN_EVENT_JOB_LEFT, &cpu), ==, 0);
    g_assert_cmpint(tell(placer, QN_EVENT_JOB_LEFT, &cpu), ==, 3);
}

static void test_a_preview_names_a_busy_device_and_takes_none(void)
{
    g_autoptr(QnPlacer) placer = qn_placer_new();
    QnWant job = want(1, QN_LANGUAGE_C);
    QnAction action;
    tell(placer, QN_EVENT_DEVICE_OPENED, &cpu);
    g_assert_true(qn_placer_preview(placer, &job, &action));
    g_assert_cmpstr(submit(placer, &job), ==, cpu.id);
    g_assert_true(qn_placer_preview(placer, &job, &action));
    g_assert_true(action.device == &cpu && action.target == &cpu_targets[0]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/placer/a_device_meets_a_demand_only_in_every_respect",
                    test_a_device_meets_a_demand_only_in_every_respect);
    g_test_add_func("/placer/kernels_go_to_a_gpu_first_and_jobs_without_any_to_a_cpu",
                    test_kernels_go_to_a_gpu_first_and_jobs_without_any_to_a_cpu);
    g_test_add_func("/placer/higher_priority_goes_first_and_then_the_oldest",
                    test_higher_priority_goes_first_and_then_the_oldest);
    g_test_add_func("/placer/a_job_that_cannot_be_placed_blocks_no_other",
                    test_a_job_that_cannot_be_placed_blocks_no_other);
    g_test_add_func("/placer/neither_a_withdrawn_job_nor_a_closed_device_is_used",
                    test_neither_a_withdrawn_job_nor_a_closed_device_is_used);
    g_test_add_func("/placer/a_job_that_waits_for_a_compiler_leaves_its_device_free",
                    test_a_job_that_waits_for_a_compiler_leaves_its_device_free);
    g_test_add_func("/placer/a_preview_names_a_busy_device_and_takes_none",
                    test_a_preview_names_a_busy_device_and_takes_none);
    return g_test_run();
}
