/* What only C has: its types, functions that cannot be called, libc's names, and the linker. */
#include "rig.h"

static const char types_source[] =
    "#include <stdint.h>\n"
    "typedef float v4 __attribute__((vector_size(16)));\n"
    "typedef const double row[3];\n"
    "struct point { float x, y; };\n"
    "struct body { uint8_t kind; struct point path[2]; struct body *next; float _Complex z; };\n"
    "struct huge { int cells[1 << 20]; };\n"
    "struct open { int n; float rest[]; };\n"
    "struct hidden;\n"
    "union either { int i; float f; };\n"
    "struct __attribute__((packed)) tight { char c; int i; };\n"
    "struct bits { int a : 3; };\n"
    "struct wide { v4 a, b, c; };\n"
    "struct gap { float a; _Alignas(8) float b; };\n"
    "void f(int n, _Bool flag, double _Complex z, float vla[n][n], const int16_t list[8], row *rows,\n"
    "       const v4 *restrict vectors, float *const fixed, char **texts, long double *longs, _Atomic int "
    "*counter,\n"
    "       const struct body *body, struct huge *huge, struct open *open, struct hidden *hidden,\n"
    "       v4 vector, long double extended, __int128 big, union either either, struct tight tight,\n"
    "       struct bits bits, struct wide wide, struct gap gap, int (*callback)(int)) {}\n";

static void test_c_types_are_described(Rig *rig)
{
    static const struct {
        const char *name, *type;
        QnParameterKind kind;
        QnDtype dtype;
        bool is_const;
    } expected[] = {
        {"flag", "_Bool", QN_PARAMETER_NUMBER, QN_BOOL, false},
        {"z", "complex double", QN_PARAMETER_NUMBER, QN_COMPLEX128, false},
        {"vla", "float (*)[*]", QN_PARAMETER_POINTER, QN_FLOAT32, false},
        {"list", "const int16_t *", QN_PARAMETER_POINTER, QN_INT16, true},
        {"rows", "row *", QN_PARAMETER_POINTER, QN_FLOAT64, true},
        {"vectors", "const v4 *restrict", QN_PARAMETER_POINTER, QN_FLOAT32, true},
        {"fixed", "float *const", QN_PARAMETER_POINTER, QN_FLOAT32, false},
        {"texts", "char **", QN_PARAMETER_POINTER, QN_NO_DTYPE, false},
        {"longs", "long double *", QN_PARAMETER_POINTER, QN_UINT8, false},
        {"counter", "_Atomic int *", QN_PARAMETER_POINTER, QN_INT32, false},
        {"body", "const struct body *", QN_PARAMETER_POINTER, QN_NO_DTYPE, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const QnParameter *actual = rig_parameter(rig_shared(rig, types_source), "f", expected[i].name);
        g_assert_cmpstr(actual->type, ==, expected[i].type);
        g_assert_cmpint(actual->kind, ==, expected[i].kind);
        g_assert_cmpint(actual->dtype, ==, expected[i].dtype);
        g_assert_cmpint(actual->is_const, ==, expected[i].is_const);
    }
}

static void test_struct_fields_are_flattened_within_a_bound(Rig *rig)
{
    static const QnField fields[] = {{0, QN_UINT8},    {4, QN_FLOAT32},   {8, QN_FLOAT32},   {12, QN_FLOAT32},
                                     {16, QN_FLOAT32}, {24, QN_NO_DTYPE}, {32, QN_COMPLEX64}};
    Loaded *loaded = rig_shared(rig, types_source);
    const QnParameter *body = rig_parameter(loaded, "f", "body");
    g_assert_cmpuint(body->size_bytes, ==, 40);
    g_assert_cmpmem(body->fields, body->n_fields * sizeof(QnField), fields, sizeof fields);
    g_assert_cmpuint(rig_parameter(loaded, "f", "huge")->size_bytes, ==, 4 << 20);
    g_assert_cmpuint(rig_parameter(loaded, "f", "huge")->n_fields, ==, 0);
    g_assert_cmpuint(rig_parameter(loaded, "f", "open")->size_bytes, ==, 0);
    g_assert_cmpuint(rig_parameter(loaded, "f", "hidden")->size_bytes, ==, 0);
}

static void test_what_cannot_be_passed_is_unsupported(Rig *rig)
{
    static const char *const names[] = {"vector", "extended", "big", "either",  "tight",
                                        "bits",   "wide",     "gap", "callback"};
    Loaded *loaded = rig_shared(rig, types_source);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (rig_parameter(loaded, "f", names[i])->kind != QN_PARAMETER_UNSUPPORTED)
            g_error("%s is thought to be supported", names[i]);
    g_autoptr(GError) error = NULL;
    g_assert_null(rig->backend->module_kernel(loaded->module, rig_signature(loaded, "f"), &error));
    g_assert_error(error, QN_ERROR, QN_UNSUPPORTED);
}

static void test_unusable_functions_say_why(Rig *rig)
{
    static const char source[] =
        "#include <byteswap.h>\n"
        "#include <stdlib.h>\n"
        "struct pair { long a, b, c; };\n"
        "__attribute__((noinline)) static int local(int x, int y) { return rand() + x; }\n"
        "__attribute__((visibility(\"hidden\"))) void secret(void) {}\n"
        "void many(int n, ...) {}\n"
        "struct pair make(void) { return (struct pair){0}; }\n"
        "void ancient(x) float x; {}\n"
        "void fine(int *x, char *text) {\n"
        "#pragma omp parallel for\n"
        "  for (int i = 0; i < 99; i++) x[i] = bswap_32(local(i, 1)) + atoi(text); }\n";
    static const char *const reasons[][2] = {{"local", "static"},
                                             {"secret", "hidden"},
                                             {"many", "variadic"},
                                             {"make", "struct"},
                                             {"ancient", "old style"}};
    Loaded *loaded = rig_load(rig, rig_program(rig, source));
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        assert_contains(rig_signature(loaded, reasons[i][0])->unusable, reasons[i][1]);
    g_assert_null(rig_signature(loaded, "fine")->unusable);
    g_assert_cmpuint(loaded->artifact.n_signatures, ==, G_N_ELEMENTS(reasons) + 1);
    g_assert_cmpstr(loaded->artifact.log, ==, "");
}

static void test_own_names_win_over_libc_and_statics(Rig *rig)
{
    QnProgram *program = rig_program(rig, "void step(int *x), select(int *x);\n"
                                          "void index(int *x) { step(x); select(x); }\n"
                                          "__attribute__((used)) static void last(float x) {}\n");
    rig_add_main(rig, program, "other.c",
                 "void step(int *x) { *x += 1; }\n"
                 "void select(int *x) { *x += 20; }\n"
                 "void last(int *x) { *x += 300; }\n");
    Loaded *loaded = rig_load(rig, program);
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    rig_call(rig, loaded, "index", ARGUMENTS(AT(out, 0)));
    rig_call(rig, loaded, "last", ARGUMENTS(AT(out, 0)));
    g_assert_cmpint(*(int32_t *)rig_read(rig, out, sizeof(int32_t)), ==, 321);
}

static void test_link_error_names_sources_not_objects(Rig *rig)
{
    QnProgram *program = rig_program(rig, "void gone(void);\nvoid twice(void) { gone(); }\n");
    rig_add_main(rig, program, "../up/other.c", "\n\nvoid twice(void) {}\n");
    const char *message = rig_compile_error(rig, program);
    assert_contains(message, "../up/other.c:3");
    assert_contains(message, "main.c:2");
    assert_lacks(message, ".o:");
    assert_lacks(message, "_/");
    assert_lacks(message, "ld");
}

static void test_messages_spell_paths_as_the_job_does(Rig *rig)
{
    QnProgram *program = rig_program(rig, NULL);
    rig_add_main(rig, program, "-src/main.c", "#include \"../lib/part.h\"\n");
    rig_add_file(program, "lib/part.h", "#error stop\n");
    const char *message = rig_compile_error(rig, program);
    assert_contains(message, "from -src/main.c:1:");
    assert_contains(message, "\nlib/part.h:1:");
}

static void test_flood_of_messages_is_cut_short(Rig *rig)
{
    g_autoptr(GString) source = g_string_new(NULL);
    for (int i = 0; i < 2000; i++)
        g_string_append(source, "#error not text: \xff\xfe\n");
    const char *message = rig_compile_error(rig, rig_program(rig, source->str));
    assert_contains(message, "main.c:1:");
    assert_contains(message, "left out");
    g_assert_cmpuint(strlen(message), <, 100000);
}

static void test_options_override_the_defaults(Rig *rig)
{
    QnProgram *program =
        rig_program(rig, "#if !defined __OPTIMIZE__ || !defined _OPENMP\n#error slow\n#endif\n");
    g_assert_cmpuint(rig_load(rig, program)->artifact.n_signatures, ==, 0);
    rig_add_text(rig, &program->options, "-O0");
    assert_contains(rig_compile_error(rig, program), "slow");
}

static void test_fast_math_leaves_the_callers_denormals_alone(Rig *rig)
{
    QnProgram *program = rig_program(rig, "void f(void) {}");
    rig_add_text(rig, &program->options, "-ffast-math");
    rig_load(rig, program);
    volatile float tiny = 0x1p-140F;
    g_assert_cmpfloat(tiny * 0x1p100F, ==, 0x1p-40F);
}

static void test_device_without_a_compiler_runs_only_native_code(Rig *rig)
{
    g_autofree char *path = g_strdup(g_getenv("PATH"));
    g_autoptr(GArray) infos = g_array_new(FALSE, TRUE, sizeof(QnDeviceInfo));
    g_setenv("PATH", g_getenv("TMPDIR"), TRUE);
    MUST(rig->backend->discover(rig->arena, infos, &error));
    g_setenv("PATH", path, TRUE);
    g_assert_cmpuint(infos->len, ==, 1);
    g_assert_cmpuint(g_array_index(infos, QnDeviceInfo, 0).languages, ==, 1U << QN_LANGUAGE_NATIVE);
}

const Case host_compile_cases[] = {
    CASE(test_c_types_are_described),
    CASE(test_struct_fields_are_flattened_within_a_bound),
    CASE(test_what_cannot_be_passed_is_unsupported),
    CASE(test_unusable_functions_say_why),
    CASE(test_own_names_win_over_libc_and_statics),
    CASE(test_link_error_names_sources_not_objects),
    CASE(test_messages_spell_paths_as_the_job_does),
    CASE(test_flood_of_messages_is_cut_short),
    CASE(test_options_override_the_defaults),
    CASE(test_fast_math_leaves_the_callers_denormals_alone),
    CASE(test_device_without_a_compiler_runs_only_native_code),
    {0},
};
