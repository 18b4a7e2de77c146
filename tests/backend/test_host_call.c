/* The corners of C's calling convention. */
#include "rig.h"

#include <complex.h>

static const char source[] =
    "void exotic(double *out, _Bool flag, float _Complex a, double _Complex b)\n"
    "{ out[0] = flag; out[1] = __real__ a; out[2] = __imag__ a; out[3] = __real__ b; out[4] = __imag__ b; }\n"
    "#ifdef __FLT16_MAX__\n"
    "void half(float *out, _Float16 h) { *out = h; }\n"
    "#endif\n"
    "long double extended(double *x) { volatile long double v = *x; *x = v + 1; return v; }\n"
    "struct params { int n; int *data; };\n"
    "void indirect(struct params *p) { p->data[1] = ++p->n; }\n";

static void test_bool_and_complex_arrive(Rig *rig)
{
    const double expected[] = {1, 2, 3, 4, 5};
    QnMemory *out = rig_memory(rig, NULL, sizeof expected);
    rig_call(rig, rig_shared(rig, source), "exotic",
             ARGUMENTS(AT(out, 0), NUMBER(bool, true), NUMBER(float complex, 2 + 3 * I),
                       NUMBER(double complex, 4 + 5 * I)));
    g_assert_cmpmem(rig_read(rig, out, sizeof expected), sizeof expected, expected, sizeof expected);
}

static void test_float16_arrives(Rig *rig)
{
    Loaded *loaded = rig_shared(rig, source);
    if (!rig_signature(loaded, "half")) {
        g_test_skip("the compiler has no _Float16");
        return;
    }
    g_assert_cmpint(rig_parameter(loaded, "half", "h")->dtype, ==, QN_FLOAT16);
    QnMemory *out = rig_memory(rig, NULL, sizeof(float));
    rig_call(rig, loaded, "half", ARGUMENTS(AT(out, 0), NUMBER(uint16_t, 0xc100)));
    g_assert_cmpfloat(*(float *)rig_read(rig, out, sizeof(float)), ==, -2.5F);
}

static void test_ignored_long_double_results_do_not_pile_up(Rig *rig)
{
    QnMemory *count = rig_memory(rig, NULL, sizeof(double));
    for (int i = 0; i < 20; i++)
        rig_call(rig, rig_shared(rig, source), "extended", ARGUMENTS(AT(count, 0)));
    g_assert_cmpfloat(*(double *)rig_read(rig, count, sizeof(double)), ==, 20);
}

static void test_pointer_to_a_struct_gets_a_copy_with_addresses(Rig *rig)
{
    struct {
        int32_t n;
        uint64_t data;
    } params = {.n = 6};
    QnMemory *data = rig_memory(rig, NULL, 2 * sizeof(int32_t));
    MUST(rig->backend->memory_address(data, &params.data, &error));
    g_assert_cmpuint(params.data % QN_VIEW_ALIGN_BYTES, ==, 0);
    rig_call(rig, rig_shared(rig, source), "indirect", ARGUMENTS(BYTES_OF(params)));
    g_assert_cmpint(((int32_t *)rig_read(rig, data, 2 * sizeof(int32_t)))[1], ==, 7);
    g_assert_cmpint(params.n, ==, 6);
}

/* Members that call for each mix of integer and floating-point registers, and for the stack. */
static const char *const shapes[] = {
    "char a[3];",
    "float a, b;",
    "float a, b, c;",
    "int a; float b;",
    "long a; double b;",
    "double a; long b;",
    "int a; float b, c;",
    "void *a, *b;",
    "float a; float _Complex b;",
    "struct { short a; char b; } s; char c, d; short e; float f;",
    "double a, b, c;",
    "union { long a; double b; } u[5];",
};

enum { MAX_INTEGERS = 6, MAX_DOUBLES = 8, MAX_SHAPE_BYTES = 40 };

/* The kernel stores its struct and the numbers around it, which take up some of the registers. */
static void append_kernel(GString *text, size_t shape, int n_integers, int n_doubles)
{
    g_string_append_printf(text, "void k_%zu_%d_%d(struct out *out", shape, n_integers, n_doubles);
    for (int i = 0; i < n_doubles; i++)
        g_string_append_printf(text, ", double d%d", i);
    for (int i = 1; i < n_integers; i++)
        g_string_append_printf(text, ", long i%d", i);
    g_string_append_printf(text, ", struct s%zu s, long after_i, double after_d)\n", shape);
    g_string_append(text, "{ __builtin_memcpy(out->bytes, &s, sizeof s); out->sum = after_i + after_d");
    for (int i = 0; i < n_doubles; i++)
        g_string_append_printf(text, " + d%d", i);
    for (int i = 1; i < n_integers; i++)
        g_string_append_printf(text, " + i%d", i);
    g_string_append(text, "; }\n");
}

static void check_kernel(Rig *rig, const Loaded *loaded, const QnSignature *signature)
{
    struct Out {
        double sum;
        uint8_t bytes[MAX_SHAPE_BYTES];
    } expected = {0};
    QnArgument arguments[MAX_INTEGERS + MAX_DOUBLES + 3] = {AT(rig_memory(rig, NULL, sizeof expected), 0)};
    for (uint32_t i = 1; i < signature->n_parameters; i++) {
        const QnParameter *parameter = &signature->parameters[i];
        arguments[i].size_bytes = parameter->size_bytes;
        if (parameter->kind == QN_PARAMETER_VALUE) {
            for (uint32_t at = 0; at < parameter->size_bytes; at++)
                expected.bytes[at] = (uint8_t)(at + 1);
            arguments[i].bytes = expected.bytes;
            continue;
        }
        g_assert_cmpint(parameter->kind, ==, QN_PARAMETER_NUMBER);
        int64_t integer = INT64_C(1) << i;
        double real = (double)integer;
        arguments[i].bytes =
            qn_arena_copy(rig->arena, parameter->dtype == QN_INT64 ? (void *)&integer : &real, 8);
        expected.sum += real;
    }
    rig_call(rig, loaded, signature->name, arguments);
    const struct Out *out = rig_read(rig, arguments[0].place.memory, sizeof expected);
    if (out->sum != expected.sum || memcmp(out->bytes, expected.bytes, sizeof expected.bytes) != 0)
        g_error("%s did not get its arguments", signature->name);
}

static void test_structs_arrive_however_many_registers_are_left(Rig *rig)
{
    static const int integer_counts[] = {1, MAX_INTEGERS - 1, MAX_INTEGERS};
    static const int double_counts[] = {1, MAX_DOUBLES - 1, MAX_DOUBLES};
    g_autoptr(GString) text = g_string_new("struct out { double sum; char bytes[]; };\n");
    for (size_t shape = 0; shape < G_N_ELEMENTS(shapes); shape++) {
        g_string_append_printf(text, "struct s%zu { %s };\n", shape, shapes[shape]);
        for (size_t i = 0; i < 9; i++)
            append_kernel(text, shape, integer_counts[i / 3], double_counts[i % 3]);
    }
    Loaded *loaded = rig_load(rig, rig_program(rig, text->str));
    g_assert_cmpuint(loaded->artifact.n_signatures, ==, 9 * G_N_ELEMENTS(shapes));
    for (uint32_t i = 0; i < loaded->artifact.n_signatures; i++)
        check_kernel(rig, loaded, &loaded->artifact.signatures[i]);
}

const Case host_call_cases[] = {
    CASE(test_bool_and_complex_arrive),
    CASE(test_float16_arrives),
    CASE(test_ignored_long_double_results_do_not_pile_up),
    CASE(test_pointer_to_a_struct_gets_a_copy_with_addresses),
    CASE(test_structs_arrive_however_many_registers_are_left),
    {0},
};
