/* What only OpenCL has: its types, its limits, sub-buffers, and the ways of its drivers. */
#include "rig.h"

static const char source[] =
    "kernel void count(global int *out) { out[get_global_id(0)] += 1; }\n"
    "kernel void is_null(global int *out, global int *p) { *out = p ? 1 : 2; }\n"
    "kernel void look_up(global int *out, constant int *table) { *out = table[1]; }\n"
    "kernel void write_at(global int *out, long index) { out[index] = 1; }\n"
    "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed(global int *out)\n"
    "{ *out = 10 * get_local_size(0) + get_local_size(1); }\n"
    "kernel void stage(global int *out, local int *area, int last)\n"
    "{ area[last] = 7; barrier(CLK_LOCAL_MEM_FENCE); *out = area[last - *out]; }\n";

static int32_t first_of(Rig *rig, QnMemory *memory)
{
    return *(int32_t *)rig_read(rig, memory, sizeof(int32_t));
}

static bool launch_shared(Rig *rig, const char *name, QnLaunch launch, QnFuture *future, GError **error)
{
    return rig->backend->queue_launch(rig->queue, rig_kernel(rig, rig_shared(rig, source), name), &launch,
                                      future, error);
}

static const char *refusal_of(Rig *rig, const char *name, QnLaunch launch, QnCode code)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(launch_shared(rig, name, launch, NULL, &error));
    g_assert_error(error, QN_ERROR, (int)code);
    return qn_arena_text(rig->arena, error->message);
}

static void test_each_kind_of_type_is_recognised(Rig *rig)
{
    static const struct {
        const char *name;
        QnParameterKind kind;
        QnDtype dtype;
        uint32_t size_bytes, n_fields;
    } expected[] = {
        {"point", QN_PARAMETER_VALUE, QN_NO_DTYPE, 16, 3},
        {"colour", QN_PARAMETER_VALUE, QN_NO_DTYPE, 4, 4},
        {"pair", QN_PARAMETER_VALUE, QN_NO_DTYPE, 16, 0},
        {"sign", QN_PARAMETER_NUMBER, QN_INT32, 4, 0},
        {"tiny", QN_PARAMETER_NUMBER, QN_INT8, 1, 0},
        {"points", QN_PARAMETER_POINTER, QN_FLOAT32, 0, 0},
        {"halves", QN_PARAMETER_POINTER, QN_FLOAT16, 0, 0},
        {"hidden", QN_PARAMETER_POINTER, QN_NO_DTYPE, 0, 0},
        {"area", QN_PARAMETER_LOCAL, QN_FLOAT32, 0, 0},
        {"image", QN_PARAMETER_UNSUPPORTED, QN_NO_DTYPE, 0, 0},
        {"sampler", QN_PARAMETER_UNSUPPORTED, QN_NO_DTYPE, 0, 0},
    };
    Loaded *loaded = rig_load(
        rig,
        rig_program(
            rig, "typedef float3 vec; typedef half small; typedef signed char byte; typedef sampler_t how;\n"
                 "typedef struct { char a; long b; } both; typedef struct opaque opaque; enum way { DOWN = "
                 "-1, UP };\n"
                 "typedef global const vec *vecs;\n"
                 "kernel void k(vec point, uchar4 colour, both pair, enum way sign, byte tiny, vecs points,\n"
                 "              global small *halves, global opaque *hidden, local vec *area) {}\n"
                 "kernel void pictures(read_only image2d_t image, how sampler) {}\n"));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const char *kernel = expected[i].kind == QN_PARAMETER_UNSUPPORTED ? "pictures" : "k";
        const QnParameter *parameter = rig_parameter(loaded, kernel, expected[i].name);
        g_test_message("%s is a %s", parameter->name, parameter->type);
        g_assert_cmpint(parameter->kind, ==, expected[i].kind);
        g_assert_cmpint(parameter->dtype, ==, expected[i].dtype);
        g_assert_cmpuint(parameter->size_bytes, ==, expected[i].size_bytes);
        g_assert_cmpuint(parameter->n_fields, ==, expected[i].n_fields);
    }
    const QnField *lanes = rig_parameter(loaded, "k", "point")->fields;
    g_assert_cmpuint(lanes[2].offset_bytes, ==, 8);
    g_assert_cmpint(lanes[2].dtype, ==, QN_FLOAT32);
    g_assert_true(rig_parameter(loaded, "k", "points")->is_const);
}

static void test_each_main_keeps_its_own_typedefs_and_inline_functions(Rig *rig)
{
    QnProgram *program = rig_program(rig, NULL);
    rig_add_file(program, "square.h", "inline int square(int x) { return x * x; }\n");
    rig_add_main(rig, program, "a.cl",
                 "#include \"square.h\"\ntypedef float number;\n"
                 "kernel void a(global int *out, number x) { *out += square(x); }\n");
    rig_add_main(rig, program, "b.cl",
                 "#include \"square.h\"\ntypedef long number;\n"
                 "kernel void b(global int *out, number x) { *out += square(x); }\n");
    Loaded *loaded = rig_load(rig, program);
    g_assert_cmpint(rig_parameter(loaded, "a", "x")->dtype, ==, QN_FLOAT32);
    g_assert_cmpint(rig_parameter(loaded, "b", "x")->dtype, ==, QN_INT64);
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    rig_call(rig, loaded, "a", ARGUMENTS(AT(out, 0), NUMBER(float, 3)));
    rig_call(rig, loaded, "b", ARGUMENTS(AT(out, 0), NUMBER(int64_t, 4)));
    g_assert_cmpint(first_of(rig, out), ==, 25);
}

static void test_kernel_may_be_named_like_a_built_in_function(Rig *rig)
{
    Loaded *loaded =
        rig_load(rig, rig_program(rig, "kernel void step(global int *out, int length) { *out = length; }"));
    g_assert_cmpint(rig_parameter(loaded, "step", "length")->dtype, ==, QN_INT32);
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    rig_call(rig, loaded, "step", ARGUMENTS(AT(out, 0), NUMBER(int32_t, 9)));
    g_assert_cmpint(first_of(rig, out), ==, 9);
}

static void test_kernel_without_parameters_runs(Rig *rig)
{
    QnProgram *program = rig_program(rig, "typedef short narrow;\nkernel void bare(void) {}\n"
                                          "kernel void other(narrow n) {}\n");
    for (int n_mains = 1; n_mains <= 2; n_mains++) {
        Loaded *loaded = rig_load(rig, program);
        rig_call(rig, loaded, "bare", NULL);
        g_assert_cmpuint(rig_signature(loaded, "bare")->n_parameters, ==, 0);
        g_assert_cmpint(rig_parameter(loaded, "other", "n")->dtype, ==, QN_INT16);
        rig_add_main(rig, program, qn_arena_printf(rig->arena, "%d.cl", n_mains),
                     "kernel void second() {}\n");
    }
}

static void test_program_without_kernels_has_no_signatures(Rig *rig)
{
    Loaded *loaded = rig_load(rig, rig_program(rig, "int same(int x) { return x; }\n"));
    g_assert_cmpuint(loaded->artifact.n_signatures, ==, 0);
}

static void test_function_defined_twice_is_a_compile_error(Rig *rig)
{
    QnProgram *program = rig_program(rig, "int twice(void) { return 1; }\n"
                                          "kernel void k(global int *out) { *out = twice(); }\n");
    rig_add_main(rig, program, "other.cl", "int twice(void) { return 2; }\n");
    /* NVIDIA's linker says nothing. */
    const char *message = rig_compile_error(rig, program);
    assert_contains(message, strstr(rig->info.toolchain, "PoCL") ? "twice" : "define");
}

static void test_unclosed_brace_is_reported_in_the_users_file(Rig *rig)
{
    const char *message = rig_compile_error(rig, rig_program(rig, "kernel void k(void)\n{\n    int i;\n"));
    assert_contains(message, "main.cl:3");
    assert_lacks(message, "<");
}

static void test_required_work_group_size_is_used_and_enforced(Rig *rig)
{
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    QnLaunch launch = {.n_dims = 2, .global = {8, 8, 1}, .arguments = ARGUMENTS(AT(out, 0))};
    MUST(launch_shared(rig, "fixed", launch, NULL, &error));
    g_assert_cmpint(first_of(rig, out), ==, 42);
    launch.global[1] = 7;
    assert_contains(refusal_of(rig, "fixed", launch, QN_BAD_LAUNCH), "[4, 2, 1]");
    launch = (QnLaunch){.n_dims = 2, .global = {8, 8, 1}, .local = {2, 4, 1}, .arguments = launch.arguments};
    assert_contains(refusal_of(rig, "fixed", launch, QN_BAD_LAUNCH), "[4, 2, 1]");
}

static void test_largest_work_group_runs(Rig *rig)
{
    uint64_t width = MIN(rig->info.max_work_group_size, rig->info.max_work_item_sizes[0]);
    QnMemory *out = rig_memory(rig, NULL, width * sizeof(int32_t));
    QnLaunch launch = {.n_dims = 1, .global = {width}, .local = {width}, .arguments = ARGUMENTS(AT(out, 0))};
    MUST(launch_shared(rig, "count", launch, NULL, &error));
    g_assert_cmpint(((int32_t *)rig_read(rig, out, width * sizeof(int32_t)))[width - 1], ==, 1);
}

/* A driver may keep a few bytes for itself. */
static void test_nearly_all_local_memory_can_be_used(Rig *rig)
{
    size_t size_bytes = rig->info.local_memory_bytes - 16;
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    rig_call(rig, rig_shared(rig, source), "stage",
             ARGUMENTS(AT(out, 0), {.size_bytes = size_bytes}, NUMBER(int32_t, (int32_t)size_bytes / 4 - 1)));
    g_assert_cmpint(first_of(rig, out), ==, 7);
}

static void test_oversized_constant_buffer_is_refused(Rig *rig)
{
    enum { SIZE = 64 << 20 };
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    rig_call(rig, rig_shared(rig, source), "look_up",
             ARGUMENTS(AT(out, 0), AT(rig_memory(rig, (int32_t[]){5, 6}, 8), 0)));
    g_assert_cmpint(first_of(rig, out), ==, 6);

    if (!strstr(rig->info.toolchain, "PoCL") && !strstr(rig->info.toolchain, "NVIDIA")) {
        g_test_skip("this driver's constant buffers may be as large as any other");
        return;
    }
    QnLaunch launch = rig_single(rig, ARGUMENTS(AT(out, 0), AT(rig_memory(rig, NULL, SIZE), 0)));
    const char *message = refusal_of(rig, "look_up", launch, QN_BAD_LAUNCH);
    assert_contains(message, "67108864 bytes");
}

static void test_what_opencl_lacks_is_refused_with_advice(Rig *rig)
{
    QnMemory *memory = rig_memory(rig, NULL, 64);
    QnLaunch launch = rig_single(rig, ARGUMENTS(AT(memory, 0)));
    launch.shared_bytes = 512;
    assert_contains(refusal_of(rig, "count", launch, QN_BAD_LAUNCH), "{\"local_bytes\": 512}");
    assert_contains(refusal_of(rig, "count", rig_single(rig, ARGUMENTS(AT(memory, 4))), QN_UNSUPPORTED),
                    "multiple of");
    assert_contains(refusal_of(rig, "count", rig_single(rig, ARGUMENTS(NUMBER(int32_t, 1))), QN_UNSUPPORTED),
                    "parameter \"out\"");
    g_autoptr(GError) error = NULL;
    g_assert_false(rig->backend->memory_address(memory, &(uint64_t){0}, &error));
    g_assert_error(error, QN_ERROR, QN_UNSUPPORTED);
}

static void test_pointer_to_the_end_is_null(Rig *rig)
{
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    rig_call(rig, rig_shared(rig, source), "is_null", ARGUMENTS(AT(out, 0), AT(out, sizeof(int32_t))));
    g_assert_cmpint(first_of(rig, out), ==, 2);
}

/* More offsets than sub-buffers are kept for, so that handles are freed and come back. */
static void test_loop_over_many_offsets_reaches_each(Rig *rig)
{
    enum { ROWS = 100, ROW = 1024, ROUNDS = 3 };
    size_t size_bytes = sizeof(int32_t[ROWS][ROW]);
    QnMemory *memory = rig_memory(rig, NULL, size_bytes);
    for (size_t i = 0; i < (size_t)ROUNDS * ROWS; i++) {
        QnLaunch launch = rig_single(rig, ARGUMENTS(AT(memory, i % ROWS * sizeof(int32_t[ROW]))));
        MUST(launch_shared(rig, "count", launch, NULL, &error));
    }
    const int32_t *counts = rig_read(rig, memory, size_bytes);
    for (size_t i = 0; i < (size_t)ROWS * ROW; i++)
        g_assert_cmpint(counts[i], ==, i % ROW ? 0 : ROUNDS);
}

static void test_fill_and_copy_reach_beyond_4_gib(Rig *rig)
{
    const uint64_t gib = UINT64_C(1) << 30, half = 4 * gib + 16;
    if (rig->info.memory_bytes < 16 * gib || rig->info.max_buffer_bytes < 2 * half) {
        g_test_skip("the device has too little memory of its own");
        return;
    }
    QnMemory *memory;
    MUST(memory = rig->backend->memory_new(rig->device, 2 * half, &error));
    QnFuture future = {0};
    MUST(rig->backend->queue_fill(rig->queue, (QnPlace){memory, half}, half, (QnBytes){"q", 1}, &future,
                                  &error));
    MUST(rig->backend->queue_copy(rig->queue, (QnPlace){memory, 0}, (QnPlace){memory, half}, half, NULL,
                                  &error));
    MUST(rig->backend->future_wait(&future, &error));
    for (uint64_t at = half / 4 - 1; at < 2 * half; at += half / 4) {
        char byte = 0;
        MUST(rig->backend->queue_copy_out(rig->queue, &byte, (QnPlace){memory, at}, 1, &error));
        MUST(rig->backend->queue_finish(rig->queue, &error));
        g_assert_cmpint(byte, ==, 'q');
    }
    rig->backend->memory_free(memory);
}

static void test_code_generation_is_not_run_time(Rig *rig)
{
    QnMemory *out = rig_memory(rig, NULL, 26 * sizeof(int32_t));
    QnLaunch launch = {.n_dims = 1, .global = {13}, .local = {13}, .arguments = ARGUMENTS(AT(out, 0))};
    QnFuture cold = {0}, warm = {0};
    MUST(launch_shared(rig, "count", launch, &cold, &error));
    launch.global[0] = 26;
    MUST(launch_shared(rig, "count", launch, &warm, &error));
    MUST(rig->backend->future_wait(&cold, &error));
    MUST(rig->backend->future_wait(&warm, &error));
    g_assert_cmpint(warm.compile_ns, ==, 0);
    if (rig->info.kind == QN_KIND_CPU && strstr(rig->info.toolchain, "PoCL"))
        g_assert_cmpint(cold.compile_ns, >, cold.run_ns);
}

/* On a CPU a fault is a signal, which the worker's owner sees. */
static void test_fault_on_a_gpu_is_reported_as_one(Rig *rig)
{
    if (rig->info.kind != QN_KIND_GPU) {
        g_test_skip("the device is not a GPU");
    } else if (g_test_subprocess()) {
        g_autoptr(GError) error = NULL;
        QnLaunch launch =
            rig_single(rig, ARGUMENTS(AT(rig_memory(rig, NULL, 4), 0), NUMBER(int64_t, INT64_C(1) << 40)));
        g_assert_false(launch_shared(rig, "write_at", launch, NULL, &error) &&
                       rig->backend->queue_finish(rig->queue, &error));
        g_assert_error(error, QN_ERROR, QN_KERNEL_FAULT);
    } else {
        g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
        g_test_trap_assert_passed();
    }
}

/* This comes last, since the device may ask for a new process. */
static void test_program_scope_variable_does_not_outlast_its_job(Rig *rig)
{
    QnProgram *plain =
        rig_program(rig, "constant int n = 2; kernel void next(global int *out) { *out = n; }");
    QnProgram *counting =
        rig_program(rig, "global int n = 5; kernel void next(global int *out) { *out = ++n; }");
    rig_add_text(rig, &plain->options, "-cl-std=CL2.0");
    rig_add_text(rig, &counting->options, "-cl-std=CL2.0");
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    rig_call(rig, rig_load(rig, plain), "next", ARGUMENTS(AT(out, 0)));
    g_assert_true(rig->backend->device_reset(rig->device));

    Loaded *loaded = rig_load(rig, counting);
    for (int job = 0; job < 2; job++) {
        rig_call(rig, loaded, "next", ARGUMENTS(AT(out, 0)));
        rig_call(rig, loaded, "next", ARGUMENTS(AT(out, 0)));
        g_assert_cmpint(first_of(rig, out), ==, 7);
        if (!rig->backend->device_reset(rig->device))
            break;
    }
}

const Case opencl_cases[] = {
    CASE(test_each_kind_of_type_is_recognised),
    CASE(test_each_main_keeps_its_own_typedefs_and_inline_functions),
    CASE(test_kernel_may_be_named_like_a_built_in_function),
    CASE(test_kernel_without_parameters_runs),
    CASE(test_program_without_kernels_has_no_signatures),
    CASE(test_function_defined_twice_is_a_compile_error),
    CASE(test_unclosed_brace_is_reported_in_the_users_file),
    CASE(test_required_work_group_size_is_used_and_enforced),
    CASE(test_largest_work_group_runs),
    CASE(test_nearly_all_local_memory_can_be_used),
    CASE(test_oversized_constant_buffer_is_refused),
    CASE(test_what_opencl_lacks_is_refused_with_advice),
    CASE(test_pointer_to_the_end_is_null),
    CASE(test_loop_over_many_offsets_reaches_each),
    CASE(test_fill_and_copy_reach_beyond_4_gib),
    CASE(test_code_generation_is_not_run_time),
    CASE(test_fault_on_a_gpu_is_reported_as_one),
    CASE(test_program_scope_variable_does_not_outlast_its_job),
    {0},
};
