/* Nothing that one job's C does reaches the next job. Each case has a process to itself, as a worker does:
 * they compare with a new process, and some leave theirs unfit for use. */
#include "rig.h"

static const char prelude[] =
    "#define _GNU_SOURCE\n"
    "#include <fcntl.h>\n#include <fenv.h>\n#include <omp.h>\n#include <pthread.h>\n"
    "#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
    "#include <string.h>\n#include <unistd.h>\n";

static bool in_own_process(void)
{
    if (g_test_subprocess())
        return true;
    /* So that there is a pool on a machine with one core too. */
    g_setenv("OMP_NUM_THREADS", "3", TRUE);
    g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
    g_test_trap_assert_passed();
    return false;
}

/* `source` defines `long job(void)`. */
static Loaded *load_job(Rig *rig, const char *source)
{
    const char *text =
        qn_arena_printf(rig->arena, "%s%s\nvoid run(long *out) { *out = job(); }\n", prelude, source);
    return rig_load(rig, rig_program(rig, text));
}

static int64_t run_job(Rig *rig, const Loaded *loaded)
{
    QnMemory *out = rig_memory(rig, NULL, sizeof(int64_t));
    rig_call(rig, loaded, "run", ARGUMENTS(AT(out, 0)));
    return *(int64_t *)rig_read(rig, out, sizeof(int64_t));
}

/* The job sees what it did if it runs again at once, and never after a reset. */
static void assert_undone(Rig *rig, const char *source)
{
    if (!in_own_process())
        return;
    Loaded *loaded = load_job(rig, source);
    int64_t fresh = run_job(rig, loaded);
    for (int round = 0; round < 3; round++) {
        g_assert_cmpint(run_job(rig, loaded), !=, fresh);
        g_assert_true(rig->backend->device_reset(rig->device));
        g_assert_cmpint(run_job(rig, loaded), ==, fresh);
    }
}

static void assert_reset_gives(Rig *rig, bool expected, const char *source)
{
    if (!in_own_process())
        return;
    Loaded *loaded = load_job(rig, source);
    g_assert_cmpint(run_job(rig, loaded), ==, 0);
    g_assert_cmpint(rig->backend->device_reset(rig->device), ==, expected);
}

static void test_globals_and_statics_start_afresh(Rig *rig)
{
    assert_undone(rig, "int given = 5, *cursor = &given;\n"
                       "long job(void) { static int zero; long seen = (*cursor)++ + 10 * zero++;\n"
                       "  cursor = &zero; return seen; }");
}

static void test_large_data_starts_afresh(Rig *rig)
{
    assert_undone(
        rig, "char big[100 << 20];\n"
             "long job(void) { long seen = big[sizeof big - 1]; memset(big, 1, sizeof big); return seen; }");
}

static void test_thread_locals_start_afresh(Rig *rig)
{
    assert_undone(rig, "_Thread_local int own = 1;\n"
                       "long job(void) { long sum = 0;\n"
                       "#pragma omp parallel reduction(+ : sum)\n"
                       "  sum += own++;\n"
                       "  return sum; }");
}

static void test_constructors_run_for_each_job(Rig *rig)
{
    assert_undone(rig, "static long *heap;\n"
                       "__attribute__((constructor)) static void begin(void) { heap = calloc(1, 8); }\n"
                       "__attribute__((destructor)) static void end(void) { free(heap); }\n"
                       "long job(void) { return ++*heap; }");
}

static void test_random_numbers_start_afresh(Rig *rig)
{
    assert_undone(rig, "long job(void) { return rand() + lrand48() + (long)(drand48() * 1e15); }");
}

static void test_rounding_starts_afresh_on_each_thread(Rig *rig)
{
    assert_undone(rig, "long job(void) { long n = 0;\n"
                       "#pragma omp parallel reduction(+ : n)\n"
                       "  { n += fegetround() != FE_TONEAREST; fesetround(FE_UPWARD); }\n"
                       "  return n; }");
}

static void test_denormals_come_back_on_each_thread(Rig *rig)
{
#if defined(__x86_64__)
    assert_undone(rig, "volatile float tiny = 0x1p-140f;\n"
                       "__attribute__((noipa)) int flushes(void) { return tiny * 0x1p100f == 0; }\n"
                       "long job(void) { long n = 0;\n"
                       "#pragma omp parallel reduction(+ : n)\n"
                       "  { n += flushes();\n"
                       "    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); }\n"
                       "  return n; }");
#else
    (void)rig;
    g_test_skip("the case sets x86's flush-to-zero bits");
#endif
}

static void test_threads_started_by_a_fill_do_not_keep_the_jobs_rounding(Rig *rig)
{
    if (!in_own_process())
        return;
    enum { SIZE = 8 << 20 };
    run_job(rig, load_job(rig, "long job(void) { return fesetround(FE_UPWARD); }"));
    QnPlace place = {0};
    MUST(place.memory = rig->backend->memory_new(rig->device, SIZE, &error));
    MUST(rig->backend->queue_fill(rig->queue, place, SIZE, (QnBytes){"x", 1}, NULL, &error));
    rig->backend->memory_free(place.memory);
    g_assert_true(rig->backend->device_reset(rig->device));
    Loaded *next = load_job(rig, "long job(void) { long n = 0;\n"
                                 "#pragma omp parallel reduction(+ : n)\n"
                                 "  n += fegetround() == FE_TONEAREST;\n"
                                 "  return n; }");
    g_assert_cmpint(run_job(rig, next), ==, 3);
}

static void test_openmp_settings_start_afresh(Rig *rig)
{
    assert_undone(
        rig,
        "long job(void) { omp_sched_t kind; int chunk; omp_get_schedule(&kind, &chunk);\n"
        "  long seen = omp_get_max_threads() + 100 * chunk + 10000 * omp_get_max_active_levels();\n"
        "  omp_set_num_threads(7); omp_set_schedule(omp_sched_guided, 9); omp_set_max_active_levels(4);\n"
        "  return seen; }");
}

static void test_tidy_job_keeps_its_process(Rig *rig)
{
    assert_reset_gives(rig, true,
                       "static void *idle(void *x) { return x; }\n"
                       "long job(void) { pthread_t thread; volatile int n = 0;\n"
                       "#pragma omp parallel num_threads(6)\n"
                       "  n = 1;\n"
                       "  return pthread_create(&thread, NULL, idle, NULL) + pthread_join(thread, NULL) +\n"
                       "         close(dup(1)); }");
}

static void test_memory_that_the_device_holds_is_no_leak(Rig *rig)
{
    if (!in_own_process())
        return;
    enum { SIZE = 100 << 20 };
    QnPlace place = {0};
    MUST(place.memory = rig->backend->memory_new(rig->device, SIZE, &error));
    MUST(rig->backend->queue_fill(rig->queue, place, SIZE, (QnBytes){"x", 1}, NULL, &error));
    run_job(rig, load_job(rig, "long job(void) { return 0; }"));
    g_assert_true(rig->backend->device_reset(rig->device));
    rig->backend->memory_free(place.memory);
}

static void test_thread_left_running_is_noticed(Rig *rig)
{
    /* It runs libc's code only, so the module can be freed under it. */
    assert_reset_gives(
        rig, false, "long job(void) { pthread_t t; return pthread_create(&t, NULL, (void *)pause, NULL); }");
}

static void test_child_process_is_noticed(Rig *rig)
{
    assert_reset_gives(rig, false,
                       "long job(void) { pid_t pid = fork(); if (!pid) _exit(0); return pid < 0; }");
}

static void test_open_descriptor_is_noticed(Rig *rig)
{
    assert_reset_gives(rig, false, "long job(void) { return fcntl(1, F_DUPFD, 500) < 0; }");
}

static void test_leaked_memory_is_noticed(Rig *rig)
{
    assert_reset_gives(rig, false,
                       "#include <sys/mman.h>\n"
                       "long job(void) { return MAP_FAILED == mmap(NULL, 100 << 20, PROT_READ | PROT_WRITE,\n"
                       "  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0); }");
}

static void test_changed_folder_is_noticed(Rig *rig)
{
    assert_reset_gives(rig, false, "long job(void) { return chdir(\"..\"); }");
}

static void test_file_left_in_the_folder_is_noticed(Rig *rig)
{
    assert_reset_gives(rig, false,
                       "#include <stdio.h>\nlong job(void) { return fclose(fopen(\"left\", \"w\")); }");
}

static void test_replaced_standard_output_is_noticed(Rig *rig)
{
    assert_reset_gives(rig, false, "long job(void) { close(1); return creat(\"other\", 0600) != 1; }");
}

static void test_signal_handler_is_noticed(Rig *rig)
{
    assert_reset_gives(rig, false, "long job(void) { return signal(SIGUSR1, SIG_IGN) == SIG_ERR; }");
}

const Case host_reset_cases[] = {
    CASE(test_globals_and_statics_start_afresh),
    CASE(test_large_data_starts_afresh),
    CASE(test_thread_locals_start_afresh),
    CASE(test_constructors_run_for_each_job),
    CASE(test_random_numbers_start_afresh),
    CASE(test_rounding_starts_afresh_on_each_thread),
    CASE(test_denormals_come_back_on_each_thread),
    CASE(test_threads_started_by_a_fill_do_not_keep_the_jobs_rounding),
    CASE(test_openmp_settings_start_afresh),
    CASE(test_tidy_job_keeps_its_process),
    CASE(test_memory_that_the_device_holds_is_no_leak),
    CASE(test_thread_left_running_is_noticed),
    CASE(test_child_process_is_noticed),
    CASE(test_open_descriptor_is_noticed),
    CASE(test_leaked_memory_is_noticed),
    CASE(test_changed_folder_is_noticed),
    CASE(test_file_left_in_the_folder_is_noticed),
    CASE(test_replaced_standard_output_is_noticed),
    CASE(test_signal_handler_is_noticed),
    {0},
};
