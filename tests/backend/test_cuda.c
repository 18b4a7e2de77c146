/* What CUDA programs can count on, on a GPU and on a CPU alike. */
#include "rig.h"

static const char source[] =
    "#include <cuda_fp16.h>\n"
    "#include <stdio.h>\n"
    "namespace outer { namespace inner {\n"
    "template <class T, int N> __global__ void sized(int *out) { *out = sizeof(T) * N; }\n"
    "__constant__ float taps[3] = {1, 2, 3};\n"
    "} }\n"
    "static __global__ void is_static(int *out) { *out = 11; }\n"
    "namespace { __global__ void is_unnamed(int *out) { *out = 12; } }\n"
    "extern \"C\" __global__ void is_c(int *out) { *out = 13; }\n"
    "__global__ void twin(int *out) { *out = 1; }\n"
    "__global__ void twin(float *out) { *out = 2; }\n"
    "__device__ int counter = 40;\n"
    "KERNEL void count(int *out) { static int calls; *out = ++counter + 100 * ++calls; }\n"
    "KERNEL void sum_taps(int *out) { using outer::inner::taps; *out = taps[0] + taps[1] + taps[2]; }\n"
    "struct Base { char tag; };\n"
    "struct Body : Base { double4 place; __half mass; const int *ids; };\n"
    "KERNEL void weigh(double *out, Body body, const Body *other)\n"
    "{ out[0] = body.tag; out[1] = body.place.w; out[2] = __half2float(body.mass); out[3] = body.ids[1];\n"
    "  out[4] = other->place.y; }\n"
    "KERNEL void reverse(int *x, int n)\n"
    "{ extern __shared__ int stage[];\n"
    "  for (int i = threadIdx.x; i < n; i += blockDim.x) stage[i] = x[i];\n"
    "  __syncthreads();\n"
    "  for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = stage[n - 1 - i]; }\n"
    "KERNEL void tally(int *out) { atomicAdd(out, 1); }\n"
    "void in_a_file_not_sent(int);\n"
    "int main()\n"
    "{ cudaDeviceProp device; cudaGetDeviceProperties(&device, 0);\n"
    "  in_a_file_not_sent(device.clockRate + device.deviceOverlap + device.computeMode);\n"
    "  is_static<<<1, 1>>>(0); return cudaThreadSynchronize(); }\n";

static Loaded *loaded(Rig *rig)
{
    static const char *const kernels[] = {"is_c",
                                          "is_static",
                                          "is_unnamed",
                                          "misspelt",
                                          "outer::inner::sized<char,7>",
                                          "outer::inner::sized<double, 3>",
                                          "twin"};
    static const char *const symbols[] = {"counter", "countre", "outer::inner::taps"};
    QnProgram *program = rig_program(rig, source);
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
        rig_add_text(rig, &program->kernels, kernels[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        rig_add_text(rig, &program->symbols, symbols[i]);
    return rig_shared_as(rig, source, program);
}

static void test_kernels_go_by_their_source_names(Rig *rig)
{
    g_assert_cmpint(rig_result_of(rig, loaded(rig), "outer::inner::sized<double, 3>"), ==, 24);
    g_assert_cmpint(rig_result_of(rig, loaded(rig), "outer::inner::sized<char,7>"), ==, 7);
    g_assert_cmpint(rig_result_of(rig, loaded(rig), "is_static"), ==, 11);
    g_assert_cmpint(rig_result_of(rig, loaded(rig), "is_unnamed"), ==, 12);
    g_assert_cmpint(rig_result_of(rig, loaded(rig), "is_c"), ==, 13);
}

static void test_unknown_and_overloaded_names_are_no_kernels(Rig *rig)
{
    g_assert_null(rig_signature(loaded(rig), "misspelt"));
    const char *reason = rig_signature(loaded(rig), "twin")->unusable;
    g_assert_nonnull(reason);
    assert_contains(reason, "overloaded");
}

static void test_structs_have_the_devices_layout(Rig *rig)
{
    struct {
        char tag;
        _Alignas(16) double place[4];
        uint16_t mass;
        uint64_t ids;
    } body = {'q', {1, 2, 3, 4}, 0x4100, 0}, other = {.place = {5, 6, 7, 8}};
    const QnParameter *parameter = rig_parameter(loaded(rig), "weigh", "body");
    const QnField fields[] = {{0, QN_INT8},     {16, QN_FLOAT64}, {24, QN_FLOAT64}, {32, QN_FLOAT64},
                              {40, QN_FLOAT64}, {48, QN_FLOAT16}, {56, QN_NO_DTYPE}};
    g_assert_cmpuint(parameter->size_bytes, ==, sizeof body);
    g_assert_cmpmem(parameter->fields, parameter->n_fields * sizeof(QnField), fields, sizeof fields);

    const double expected[] = {'q', 4, 2.5, 22, 6};
    QnMemory *out = rig_memory(rig, NULL, sizeof expected);
    MUST(rig->backend->memory_address(rig_memory(rig, (int32_t[]){21, 22}, 8), &body.ids, &error));
    rig_call(rig, loaded(rig), "weigh", ARGUMENTS(AT(out, 0), BYTES_OF(body), BYTES_OF(other)));
    g_assert_cmpmem(rig_read(rig, out, sizeof expected), sizeof expected, expected, sizeof expected);
}

static void test_all_of_the_shared_memory_can_be_used(Rig *rig)
{
    int32_t count = (int32_t)(rig->info.local_memory_bytes / sizeof(int32_t));
    int32_t *numbers = qn_arena_array(rig->arena, int32_t, count);
    for (int32_t i = 0; i < count; i++)
        numbers[i] = i;
    QnMemory *memory = rig_memory(rig, numbers, rig->info.local_memory_bytes);
    QnLaunch launch = {.n_dims = 1,
                       .global = {64},
                       .local = {64},
                       .shared_bytes = rig->info.local_memory_bytes,
                       .arguments = ARGUMENTS(AT(memory, 0), BYTES_OF(count))};
    MUST(rig->backend->queue_launch(rig->queue, rig_kernel(rig, loaded(rig), "reverse"), &launch, NULL,
                                    &error));
    numbers = rig_read(rig, memory, rig->info.local_memory_bytes);
    for (int32_t i = 0; i < count; i++)
        g_assert_cmpint(numbers[i], ==, count - 1 - i);
}

/* A prime, a size that whole warps divide, and more rows than a grid may have blocks. */
static void test_chosen_block_divides_the_launch(Rig *rig)
{
    static const uint64_t sizes[][3] = {{1031, 1, 1}, {4160, 1, 1}, {3, 70000, 1}, {6, 10, 130}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
        QnLaunch launch = {.n_dims = 3, .arguments = ARGUMENTS(AT(out, 0))};
        memcpy(launch.global, sizes[i], sizeof launch.global);
        MUST(rig->backend->queue_launch(rig->queue, rig_kernel(rig, loaded(rig), "tally"), &launch, NULL,
                                        &error));
        g_assert_cmpuint(*(uint32_t *)rig_read(rig, out, 4), ==, sizes[i][0] * sizes[i][1] * sizes[i][2]);
    }
}

static QnSymbol symbol_named(Rig *rig, const char *name)
{
    QnSymbol symbol;
    MUST(rig->backend->module_symbol(loaded(rig)->module, name, &symbol, &error));
    return symbol;
}

static void test_symbols_are_written_read_and_renewed_for_each_job(Rig *rig)
{
    for (int job = 0; job < 2; job++) {
        g_assert_cmpint(rig_result_of(rig, loaded(rig), "sum_taps"), ==, 6);
        QnSymbol taps = symbol_named(rig, "outer::inner::taps"), counter = symbol_named(rig, "counter");
        g_assert_cmpuint(taps.size_bytes, ==, 3 * sizeof(float));
        g_assert_cmpint(taps.dtype, ==, QN_FLOAT32);
        g_assert_cmpint(counter.dtype, ==, QN_INT32);
        QnPlace from = {rig_memory(rig, (float[]){10, 20}, 8), 0};
        MUST(rig->backend->queue_copy(rig->queue, (QnPlace){taps.memory, 0}, from, 8, NULL, &error));
        g_assert_cmpint(rig_result_of(rig, loaded(rig), "sum_taps"), ==, 33);
        g_assert_cmpint(rig_result_of(rig, loaded(rig), "count"), ==, 141);
        g_assert_cmpint(*(int32_t *)rig_read(rig, counter.memory, sizeof(int32_t)), ==, 41);
        g_assert_true(rig->backend->device_reset(rig->device));
    }
}

static void test_what_kernels_write_to_globals_lasts_one_job(Rig *rig)
{
    for (int job = 0; job < 2; job++) {
        g_assert_cmpint(rig_result_of(rig, loaded(rig), "count"), ==, 141);
        g_assert_cmpint(rig_result_of(rig, loaded(rig), "count"), ==, 242);
        g_assert_true(rig->backend->device_reset(rig->device));
    }
}

static void test_unknown_symbol_is_answered_with_the_nearest(Rig *rig)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(rig->backend->module_symbol(loaded(rig)->module, "countre", &(QnSymbol){0}, &error));
    g_assert_error(error, QN_ERROR, QN_BAD_ARGUMENT);
    assert_contains(error->message, "did you mean \"counter\"?");
}

const Case cuda_cases[] = {
    CASE(test_kernels_go_by_their_source_names),
    CASE(test_unknown_and_overloaded_names_are_no_kernels),
    CASE(test_structs_have_the_devices_layout),
    CASE(test_all_of_the_shared_memory_can_be_used),
    CASE(test_chosen_block_divides_the_launch),
    CASE(test_symbols_are_written_read_and_renewed_for_each_job),
    CASE(test_what_kernels_write_to_globals_lasts_one_job),
    CASE(test_unknown_symbol_is_answered_with_the_nearest),
    {0},
};
