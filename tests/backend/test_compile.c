/* Programs of several files, the compiler's messages, and the signatures that it reports. */
#include "rig.h"

static void test_includes_and_defines_resolve(Rig *rig)
{
    QnProgram *program = rig_program(rig, NULL);
    rig_add_main(
        rig, program, "my src/main.txt",
        "#include \"beside.h\"\n"
        "#include \"../lib/above.h\"\n"
        "#include \"../../outside.h\"\n"
        "#include <searched.h>\n"
        "#include \"lib/from_root.h\"\n"
        "KERNEL void sum(GLOBAL int *out)\n"
        "{ *out = BESIDE + ABOVE + OUTSIDE + SEARCHED + FROM_ROOT + TWICE(SPACED) + sizeof(TEXT); }\n");
    rig_add_file(program, "my src/beside.h", "#define BESIDE 10\n");
    rig_add_file(program, "lib/above.h", "#define ABOVE 200\n");
    rig_add_file(program, "../outside.h", "#define OUTSIDE 3000\n");
    rig_add_file(program, "-more headers/searched.h", "#define SEARCHED 40000\n");
    rig_add_file(program, "lib/from_root.h", "#define FROM_ROOT 500000\n");
    rig_add_text(rig, &program->include_dirs, "-more headers");
    rig_add_define(program, "TWICE(x)", "(2 * (x))");
    rig_add_define(program, "SPACED", "1000000 + 2000000");
    rig_add_define(program, "TEXT", "\"a $b'\"");
    g_assert_cmpint(rig_result_of(rig, rig_load(rig, program), "sum"), ==, 6543216);
}

static void test_mains_are_linked_together(Rig *rig)
{
    QnProgram *program = rig_program(rig, NULL);
    rig_add_main(rig, program, "-first.src",
                 "DEVICE int triple(int x);\n"
                 "static DEVICE int own(void) { return 5; }\n"
                 "KERNEL void first(GLOBAL int *out) { *out = triple(own()); }\n");
    rig_add_main(rig, program, "@second.src",
                 "static DEVICE int own(void) { return 7; }\n"
                 "DEVICE int triple(int x) { return 3 * x; }\n"
                 "KERNEL void second(GLOBAL int *out) { *out = own(); }\n");
    /* What a compiler would read in place of "@second.src" if it took that for a file of options. */
    rig_add_file(program, "second.src", "--no-such-option\n");
    Loaded *loaded = rig_load(rig, program);
    g_assert_cmpint(rig_result_of(rig, loaded, "first"), ==, 15);
    g_assert_cmpint(rig_result_of(rig, loaded, "second"), ==, 7);
}

/* Some compilers write "FILE:LINE" and others "FILE(LINE)". A header may be spelled as it was reached. */
static void assert_names_line(const char *message, const char *path, int line)
{
    g_autofree char *escaped = g_regex_escape_string(path, -1);
    g_autofree char *pattern = g_strdup_printf("(^|\\s)(src/\\.\\./)?%s[:(]%d\\b", escaped, line);
    if (!g_regex_match_simple(pattern, message, 0, 0))
        g_error("%s:%d is not named in: %s", path, line, message);
}

static void test_error_names_the_users_file_and_line(Rig *rig)
{
    QnProgram *program = rig_program(rig, NULL);
    rig_add_main(rig, program, "src/broken.src",
                 "#include \"../lib/my part.h\"\n\n\n"
                 "KERNEL void broken(GLOBAL int *out) { *out = missing_in_main; }\n");
    rig_add_file(program, "lib/my part.h", "\nDEVICE int part(void) { return missing_in_header; }\n");
    const char *message = rig_compile_error(rig, program);
    assert_names_line(message, "src/broken.src", 4);
    assert_names_line(message, "lib/my part.h", 2);
    assert_contains(message, "missing_in_main");
    assert_lacks(message, "\033");
}

static void test_undefined_function_is_a_compile_error(Rig *rig)
{
    QnProgram *program =
        rig_program(rig, "DEVICE int nowhere(int);\nKERNEL void k(GLOBAL int *x) { *x = nowhere(*x); }\n");
    assert_contains(rig_compile_error(rig, program), "nowhere");
}

static void test_warning_is_in_the_log(Rig *rig)
{
    QnProgram *program = rig_program(rig, NULL);
    rig_add_main(rig, program, "noisy.src",
                 "\n#warning mind the gap\nKERNEL void k(GLOBAL int *x) { *x = 1; }\n");
    const char *log = rig_load(rig, program)->artifact.log;
    assert_contains(log, "mind the gap");
    assert_names_line(log, "noisy.src", 2);
}

static void test_modules_with_the_same_names_stay_apart(Rig *rig)
{
    Loaded *loaded[3];
    for (int i = 0; i < 3; i++)
        loaded[i] = rig_load(
            rig, rig_program(
                     rig, qn_arena_printf(rig->arena, "KERNEL void k(GLOBAL int *x) { *x = %d; }", 40 + i)));
    for (int i = 0; i < 3; i++)
        g_assert_cmpint(rig_result_of(rig, loaded[i], "k"), ==, 40 + i);
}

static const char typed_source[] =
    "typedef float real;\n"
    "typedef real scalar;\n"
    "typedef unsigned short count;\n"
    "typedef struct { char tag; float weight; long id; } item;\n"
    "enum side { LEFT = -1, RIGHT = 1 };\n"
    "KERNEL void typed(scalar a, count n, enum side s, item one, GLOBAL const real *in,\n"
    "                  GLOBAL long *RESTRICT out, GLOBAL item *items, GLOBAL void *raw) {}\n"
    "KERNEL void bare(void) {}\n";

static void test_signatures_see_through_typedefs(Rig *rig)
{
    static const QnParameter expected[] = {
        {.name = "a", .type = "scalar", .kind = QN_PARAMETER_NUMBER, .dtype = QN_FLOAT32, .size_bytes = 4},
        {.name = "n", .type = "count", .kind = QN_PARAMETER_NUMBER, .dtype = QN_UINT16, .size_bytes = 2},
        {.name = "s", .type = "side", .kind = QN_PARAMETER_NUMBER, .dtype = QN_INT32, .size_bytes = 4},
        {.name = "one", .type = "item", .kind = QN_PARAMETER_VALUE, .size_bytes = 16},
        {.name = "in", .type = "real", .kind = QN_PARAMETER_POINTER, .dtype = QN_FLOAT32, .is_const = true},
        {.name = "out", .type = "long", .kind = QN_PARAMETER_POINTER, .dtype = QN_INT64},
        {.name = "items", .type = "item", .kind = QN_PARAMETER_POINTER},
        {.name = "raw", .type = "void", .kind = QN_PARAMETER_POINTER},
    };
    const QnSignature *signature = rig_signature(rig_shared(rig, typed_source), "typed");
    g_assert_nonnull(signature);
    g_assert_cmpuint(signature->n_parameters, ==, G_N_ELEMENTS(expected));
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        const QnParameter *actual = &signature->parameters[i];
        g_assert_cmpstr(actual->name, ==, expected[i].name);
        assert_contains(actual->type, expected[i].type);
        g_assert_cmpint(actual->kind, ==, expected[i].kind);
        g_assert_cmpint(actual->dtype, ==, expected[i].dtype);
        g_assert_cmpint(actual->is_const, ==, expected[i].is_const);
        if (actual->kind != QN_PARAMETER_POINTER)
            g_assert_cmpuint(actual->size_bytes, ==, expected[i].size_bytes);
    }
}

static void test_only_the_programs_own_kernels_are_listed(Rig *rig)
{
    Loaded *loaded = rig_shared(rig, typed_source);
    g_assert_cmpuint(loaded->artifact.n_signatures, ==, 2);
    g_assert_cmpuint(rig_signature(loaded, "bare")->n_parameters, ==, 0);
    rig_call(rig, loaded, "bare", NULL);
}

const Case compile_cases[] = {
    CASE(test_includes_and_defines_resolve),
    CASE(test_mains_are_linked_together),
    CASE(test_error_names_the_users_file_and_line),
    CASE(test_undefined_function_is_a_compile_error),
    CASE(test_warning_is_in_the_log),
    CASE(test_modules_with_the_same_names_stay_apart),
    CASE(test_signatures_see_through_typedefs),
    CASE(test_only_the_programs_own_kernels_are_listed),
    {0},
};
