/* Arguments, order, futures, printing and grids. */
#include "rig.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static const char source[] =
    "#ifdef __OPENCL_VERSION__\n"
    "#ifdef cl_khr_fp64\n"
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
    "#define HAS_DOUBLE\n"
    "#endif\n"
    "#else\n"
    "#include <stdio.h>\n"
    "#define HAS_DOUBLE\n"
    "#endif\n"
    "KERNEL void numbers(GLOBAL long *out, signed char a, unsigned char b, short c, unsigned short d, int "
    "e,\n"
    "                    unsigned f, long g, unsigned long h, float x)\n"
    "{ out[0] = a; out[1] = b; out[2] = c; out[3] = d; out[4] = e; out[5] = f; out[6] = g; out[7] = h;\n"
    "  out[8] = x * 4; }\n"
    "#ifdef HAS_DOUBLE\n"
    "KERNEL void halve(GLOBAL double *out, double x) { *out = x / 2; }\n"
    "#endif\n"
    "KERNEL void shift(GLOBAL int *x, int digit) { *x = *x * 10 + digit; }\n"
    "KERNEL void is_null(GLOBAL int *out, GLOBAL const int *p) { *out = p ? 1 : 2; }\n"
    "typedef struct { char tag; float weight; long id; } small;\n"
    "typedef struct { small inner; int list[9]; } large;\n"
    "KERNEL void structs(GLOBAL long *out, small s, large l)\n"
    "{ out[0] = s.tag; out[1] = s.weight; out[2] = s.id; out[3] = l.inner.id; out[4] = l.list[8]; }\n"
    "KERNEL void churn(GLOBAL unsigned *x, int n)\n"
    "{ unsigned v = *x; for (int i = 0; i < n; i++) v = v * v + i; *x = v; }\n"
    "KERNEL void greet(int n) { printf(\"hello %d\\n\", n); }\n";

static const char grid_source[] =
    "#ifdef __OPENCL_VERSION__\n"
    "#define SCRATCH_PARAMETER , __local int *scratch\n"
    "#define X(what) get_##what(0)\n"
    "#define GLOBAL_ID(dim, axis) get_global_id(dim)\n"
    "#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)\n"
    "#else\n"
    "#define SCRATCH_PARAMETER\n"
    "extern __shared__ int scratch[];\n"
    "#define X(what) what.x\n"
    "#define local_id threadIdx\n"
    "#define local_size blockDim\n"
    "#define group_id blockIdx\n"
    "#define GLOBAL_ID(dim, axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)\n"
    "#endif\n"
    "KERNEL void where(GLOBAL int *out)\n"
    "{ int x = GLOBAL_ID(0, x), y = GLOBAL_ID(1, y), z = GLOBAL_ID(2, z);\n"
    "  out[(z * 8 + y) * 16 + x] += 1 + x + 100 * y + 10000 * z; }\n"
    "KERNEL void group_sums(GLOBAL int *out SCRATCH_PARAMETER)\n"
    "{ scratch[X(local_id)] = GLOBAL_ID(0, x);\n"
    "  __syncthreads();\n"
    "  if (X(local_id) == 0)\n"
    "      for (int i = 0; i < X(local_size); i++) out[X(group_id)] += scratch[i]; }\n";

static void test_each_integer_type_and_float_arrive(Rig *rig)
{
    const int64_t expected[] = {INT8_MIN,   UINT8_MAX, INT16_MIN, UINT16_MAX, INT32_MIN,
                                UINT32_MAX, INT64_MIN, -2,        -11};
    QnMemory *out = rig_memory(rig, NULL, sizeof expected);
    rig_call(rig, rig_shared(rig, source), "numbers",
             ARGUMENTS(AT(out, 0), NUMBER(int8_t, INT8_MIN), NUMBER(uint8_t, UINT8_MAX),
                       NUMBER(int16_t, INT16_MIN), NUMBER(uint16_t, UINT16_MAX), NUMBER(int32_t, INT32_MIN),
                       NUMBER(uint32_t, UINT32_MAX), NUMBER(int64_t, INT64_MIN),
                       NUMBER(uint64_t, UINT64_MAX - 1), NUMBER(float, -2.75F)));
    g_assert_cmpmem(rig_read(rig, out, sizeof expected), sizeof expected, expected, sizeof expected);
}

static void test_double_arrives_whole(Rig *rig)
{
    if (!rig->info.float64) {
        g_test_skip("the device has no float64");
        return;
    }
    QnMemory *out = rig_memory(rig, NULL, sizeof(double));
    rig_call(rig, rig_shared(rig, source), "halve",
             ARGUMENTS(AT(out, 0), NUMBER(double, 0x1.0000000000001p300)));
    g_assert_cmpfloat(*(double *)rig_read(rig, out, sizeof(double)), ==, 0x1.0000000000001p299);
}

/* A device may refuse an offset that it cannot align, but must never ignore one. */
static void test_pointer_offset_is_honoured_or_refused(Rig *rig)
{
    enum { COUNT = 2048, ALIGNED = 1024, ODD = 3 };
    int32_t expected[COUNT] = {[ALIGNED] = 4};
    QnMemory *memory = rig_memory(rig, NULL, sizeof expected);
    Loaded *loaded = rig_shared(rig, source);
    rig_call(rig, loaded, "shift", ARGUMENTS(AT(memory, ALIGNED * sizeof(int32_t)), NUMBER(int32_t, 4)));

    g_autoptr(GError) refusal = NULL;
    QnLaunch launch = rig_single(rig, ARGUMENTS(AT(memory, ODD * sizeof(int32_t)), NUMBER(int32_t, 5)));
    if (rig->backend->queue_launch(rig->queue, rig_kernel(rig, loaded, "shift"), &launch, NULL, &refusal))
        expected[ODD] = 5;
    else {
        g_assert_error(refusal, QN_ERROR, QN_UNSUPPORTED);
        g_assert_cmpint(rig->language, ==, QN_LANGUAGE_OPENCL);
    }
    g_assert_cmpmem(rig_read(rig, memory, sizeof expected), sizeof expected, expected, sizeof expected);
}

static void test_null_pointer_replaces_an_earlier_one(Rig *rig)
{
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    rig_call(rig, rig_shared(rig, source), "is_null", ARGUMENTS(AT(out, 0), AT(out, 0)));
    g_assert_cmpint(*(int32_t *)rig_read(rig, out, sizeof(int32_t)), ==, 1);
    rig_call(rig, rig_shared(rig, source), "is_null", ARGUMENTS(AT(out, 0), AT(NULL, 0)));
    g_assert_cmpint(*(int32_t *)rig_read(rig, out, sizeof(int32_t)), ==, 2);
}

static void test_structs_arrive_by_value(Rig *rig)
{
    typedef struct {
        char tag;
        float weight;
        int64_t id;
    } Small;
    typedef struct {
        Small inner;
        int32_t list[9];
    } Large;
    for (int round = 0; round < 2; round++) {
        const int64_t expected[] = {'q', 12, INT64_MAX - round, -5 - round, 99 + round};
        Small small = {'q', 12.0F, INT64_MAX - round};
        Large large = {.inner.id = -5 - round, .list[8] = 99 + round};
        QnMemory *out = rig_memory(rig, NULL, sizeof expected);
        rig_call(rig, rig_shared(rig, source), "structs",
                 ARGUMENTS(AT(out, 0), BYTES_OF(small), BYTES_OF(large)));
        g_assert_cmpmem(rig_read(rig, out, sizeof expected), sizeof expected, expected, sizeof expected);
    }
}

static void test_kernel_works_on_a_view_in_place(Rig *rig)
{
    if (!rig->backend->device_shares_memory(rig->device)) {
        g_test_skip("the device has memory of its own");
        return;
    }
    _Alignas(QN_VIEW_ALIGN_BYTES) int32_t host[2] = {0, -1};
    QnMemory *view;
    MUST(view = rig->backend->memory_view(rig->device, host, sizeof host, &error));
    for (int32_t start = 1; start <= 2; start++) {
        host[0] = start;
        rig_call(rig, rig_shared(rig, source), "shift", ARGUMENTS(AT(view, 0), NUMBER(int32_t, 3)));
        g_assert_cmpint(host[0], ==, start * 10 + 3);
    }
    g_assert_cmpint(host[1], ==, -1);
    rig->backend->memory_free(view);
}

static void test_commands_run_in_order_with_their_own_arguments(Rig *rig)
{
    QnMemory *memory = rig_memory(rig, NULL, 2 * sizeof(int32_t));
    QnKernel *kernel = rig_kernel(rig, rig_shared(rig, source), "shift");
    int32_t digit = 1;
    QnLaunch launch = rig_single(rig, ARGUMENTS(AT(memory, 0), BYTES_OF(digit)));
    MUST(rig->backend->queue_fill(rig->queue, (QnPlace){memory, 0}, 4, (QnBytes){&(int32_t){9}, 4}, NULL,
                                  &error));
    for (; digit <= 6; digit++) {
        MUST(rig->backend->queue_launch(rig->queue, kernel, &launch, NULL, &error));
        if (digit == 3)
            MUST(rig->backend->queue_copy(rig->queue, (QnPlace){memory, 4}, (QnPlace){memory, 0}, 4, NULL,
                                          &error));
    }
    const int32_t *result = rig_read(rig, memory, 2 * sizeof(int32_t));
    g_assert_cmpint(result[0], ==, 9123456);
    g_assert_cmpint(result[1], ==, 9123);
}

static int64_t run_ns_of(Rig *rig, QnFuture *future)
{
    if (future->pending)
        MUST(rig->backend->future_wait(future, &error));
    g_assert_null(future->pending);
    g_assert_cmpint(future->compile_ns, >=, 0);
    return future->run_ns;
}

static void test_futures_time_their_commands(Rig *rig)
{
    enum { SIZE = 1 << 20, ROUNDS = 4000000 };
    QnMemory *memory = rig_memory(rig, NULL, (size_t)2 * SIZE);
    QnKernel *kernel = rig_kernel(rig, rig_shared(rig, source), "churn");
    QnLaunch launch = rig_single(rig, ARGUMENTS(AT(memory, 0), NUMBER(int32_t, ROUNDS)));
    QnFuture filled = {0}, copied = {0}, launched = {0};
    int64_t began_us = g_get_monotonic_time();
    MUST(rig->backend->queue_fill(rig->queue, (QnPlace){memory, 0}, SIZE, (QnBytes){"ab", 2}, &filled,
                                  &error));
    MUST(rig->backend->queue_copy(rig->queue, (QnPlace){memory, SIZE}, (QnPlace){memory, 0}, SIZE, &copied,
                                  &error));
    MUST(rig->backend->queue_launch(rig->queue, kernel, &launch, &launched, &error));
    g_assert_cmpint(run_ns_of(rig, &filled), >, 0);
    g_assert_cmpint(run_ns_of(rig, &copied), >, 0);
    /* Each round needs the last one's product, and no device runs at 10 GHz. */
    g_assert_cmpint(run_ns_of(rig, &launched), >, ROUNDS / 10);
    /* The device's clock is not ours, so it gets some leeway. */
    int64_t elapsed_ns = (g_get_monotonic_time() - began_us) * 1000;
    g_assert_cmpint(filled.run_ns + copied.run_ns + launched.run_ns, <, elapsed_ns + elapsed_ns / 10);
}

static void test_printf_is_written_by_the_time_the_queue_finishes(Rig *rig)
{
    Loaded *loaded = rig_shared(rig, source);
    fflush(stdout);
    int saved = dup(STDOUT_FILENO), file = open("printed", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    g_assert_no_errno(dup2(file, STDOUT_FILENO));
    rig_call(rig, loaded, "greet", ARGUMENTS(NUMBER(int32_t, 42)));
    g_assert_no_errno(dup2(saved, STDOUT_FILENO));
    close(saved);
    close(file);
    g_autofree char *text = NULL;
    MUST(g_file_get_contents("printed", &text, NULL, &error));
    g_assert_no_errno(unlink("printed"));
    g_assert_cmpstr(text, ==, "hello 42\n");
}

static void test_module_serves_one_job_after_another(Rig *rig)
{
    for (int32_t job = 1; job <= 3; job++) {
        int32_t value = job;
        QnPlace place = {0};
        MUST(place.memory = rig->backend->memory_new(rig->device, sizeof value, &error));
        MUST(rig->backend->queue_copy_in(rig->queue, place, &value, sizeof value, &error));
        rig_call(rig, rig_shared(rig, source), "shift", ARGUMENTS({.place = place}, NUMBER(int32_t, 8)));
        g_assert_cmpint(*(int32_t *)rig_read(rig, place.memory, sizeof value), ==, job * 10 + 8);
        rig->backend->memory_free(place.memory);
        g_assert_true(rig->backend->device_reset(rig->device));
    }
}

static bool needs_grid(Rig *rig)
{
    if (!rig_has_grid(rig))
        g_test_skip("the language has no grids");
    return rig_has_grid(rig);
}

static void test_grid_covers_each_item_once(Rig *rig)
{
    if (!needs_grid(rig))
        return;
    int32_t expected[4][8][16] = {0};
    int shift = rig->language == QN_LANGUAGE_OPENCL; /* only it has offsets */
    for (int z = shift; z < shift + 3; z++)
        for (int y = 2 * shift; y < 2 * shift + 6; y++)
            for (int x = 3 * shift; x < 3 * shift + 10; x++)
                expected[z][y][x] = 1 + x + 100 * y + 10000 * z;
    QnKernel *kernel = rig_kernel(rig, rig_shared(rig, grid_source), "where");
    static const uint64_t locals[][3] = {{0, 0, 0}, {5, 2, 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(locals); i++) {
        QnMemory *out = rig_memory(rig, NULL, sizeof expected);
        QnLaunch launch = {.n_dims = 3, .global = {10, 6, 3}, .arguments = ARGUMENTS(AT(out, 0))};
        if (shift)
            memcpy(launch.offset, (uint64_t[]){3, 2, 1}, sizeof launch.offset);
        memcpy(launch.local, locals[i], sizeof launch.local);
        MUST(rig->backend->queue_launch(rig->queue, kernel, &launch, NULL, &error));
        g_assert_cmpmem(rig_read(rig, out, sizeof expected), sizeof expected, expected, sizeof expected);
    }
}

/* OpenCL has it as a second argument, and CUDA as a part of the launch. */
static void give_scratch(const Rig *rig, QnLaunch *launch, QnArgument *arguments, uint64_t size_bytes)
{
    launch->arguments = arguments;
    if (rig->language == QN_LANGUAGE_OPENCL)
        arguments[1].size_bytes = size_bytes;
    else
        launch->shared_bytes = size_bytes;
}

static void test_local_memory_is_shared_by_a_group(Rig *rig)
{
    if (!needs_grid(rig))
        return;
    Loaded *loaded = rig_shared(rig, grid_source);
    if (rig->language == QN_LANGUAGE_OPENCL)
        g_assert_cmpint(rig_parameter(loaded, "group_sums", "scratch")->kind, ==, QN_PARAMETER_LOCAL);
    const int32_t expected[] = {28, 28 + 64, 28 + 128};
    QnMemory *out = rig_memory(rig, NULL, sizeof expected);
    QnLaunch launch = {.n_dims = 1, .global = {24, 1, 1}, .local = {8, 1, 1}};
    QnArgument arguments[2] = {AT(out, 0)};
    give_scratch(rig, &launch, arguments, 8 * sizeof(int32_t));
    MUST(
        rig->backend->queue_launch(rig->queue, rig_kernel(rig, loaded, "group_sums"), &launch, NULL, &error));
    g_assert_cmpmem(rig_read(rig, out, sizeof expected), sizeof expected, expected, sizeof expected);
}

static void test_launch_beyond_a_limit_names_it(Rig *rig)
{
    if (!needs_grid(rig))
        return;
    QnKernel *kernel = rig_kernel(rig, rig_shared(rig, grid_source), "group_sums");
    QnArgument arguments[] = {AT(rig_memory(rig, NULL, 4), 0), {.size_bytes = 4}};
    uint64_t width = rig->info.max_work_item_sizes[0] + 1;
    QnLaunch launch = {.n_dims = 1, .global = {width, 1, 1}, .local = {width, 1, 1}, .arguments = arguments};
    assert_contains(rig_refusal(rig, kernel, &launch),
                    qn_arena_printf(rig->arena, "%" G_GUINT64_FORMAT, width - 1));

    launch = (QnLaunch){
        .n_dims = 2, .global = {width - 1, 2, 1}, .local = {width - 1, 2, 1}, .arguments = arguments};
    if (2 * (width - 1) > rig->info.max_work_group_size)
        rig_refusal(rig, kernel, &launch);

    launch = rig_single(rig, arguments);
    give_scratch(rig, &launch, arguments, rig->info.local_memory_bytes + 4);
    assert_contains(rig_refusal(rig, kernel, &launch),
                    qn_arena_printf(rig->arena, "%" G_GUINT64_FORMAT, rig->info.local_memory_bytes));

    give_scratch(rig, &launch, arguments, 4);
    MUST(rig->backend->queue_launch(rig->queue, kernel, &launch, NULL, &error));
    MUST(rig->backend->queue_finish(rig->queue, &error));
}

static void test_call_and_grid_are_not_interchangeable(Rig *rig)
{
    QnMemory *memory = rig_memory(rig, NULL, sizeof(int32_t));
    QnLaunch launch = {.n_dims = rig_has_grid(rig) ? 0 : 1,
                       .global = {1, 1, 1},
                       .arguments = ARGUMENTS(AT(memory, 0), NUMBER(int32_t, 1))};
    rig_refusal(rig, rig_kernel(rig, rig_shared(rig, source), "shift"), &launch);
    g_assert_cmpint(*(int32_t *)rig_read(rig, memory, sizeof(int32_t)), ==, 0);
}

const Case launch_cases[] = {
    CASE(test_each_integer_type_and_float_arrive),
    CASE(test_double_arrives_whole),
    CASE(test_pointer_offset_is_honoured_or_refused),
    CASE(test_null_pointer_replaces_an_earlier_one),
    CASE(test_structs_arrive_by_value),
    CASE(test_kernel_works_on_a_view_in_place),
    CASE(test_commands_run_in_order_with_their_own_arguments),
    CASE(test_futures_time_their_commands),
    CASE(test_printf_is_written_by_the_time_the_queue_finishes),
    CASE(test_module_serves_one_job_after_another),
    CASE(test_grid_covers_each_item_once),
    CASE(test_local_memory_is_shared_by_a_group),
    CASE(test_launch_beyond_a_limit_names_it),
    CASE(test_call_and_grid_are_not_interchangeable),
    {0},
};
