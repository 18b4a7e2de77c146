#include "compile.h"

#include "backend/toolchain/diagnostics.h"
#include "describe.h"
#include "headers.h"

#include <inttypes.h>
#include <stdio.h>

#define LANGUAGE_FLAGS                                                                                       \
    "-std=gnu++17", "-O3", "-march=native", "-fno-math-errno", "-fPIC", "-fdiagnostics-color=never"

/* A GPU neither traps nor minds which type memory is read as. IPA-reference takes no account of the barriers
 * in callees, and folding identical kernels would give them one description. The parameters leave each test
 * in a kernel a branch of its own, for the loop over threads to be split at. The sanitizer has a function
 * that lacks a `return` come back to its caller, as with nvcc. */
#define CODE_FLAGS                                                                                           \
    "-fno-trapping-math", "-fno-strict-aliasing", "-fno-finite-loops", "-Wno-narrowing", "-Wno-attributes",  \
        "-fno-ipa-reference", "-fno-ipa-icf", "-fvisibility=hidden", "-ftls-model=local-dynamic",            \
        "-fno-gnu-unique", "-ffunction-sections", "-fdata-sections", "-fstack-clash-protection",             \
        "-fno-stack-protector", "-fcf-protection=none", "-g", "-fno-var-tracking", "-pipe",                  \
        "--param=logical-op-non-short-circuit=0", "--param=max-unswitch-insns=200",                          \
        "--param=vect-max-version-for-alias-checks=40", "-fsanitize=unreachable",                            \
        "-fsanitize-undefined-trap-on-error"

/* See lockstep.h. */
#define LOCKSTEP_FLAGS                                                                                       \
    "-O1", "-fsanitize=thread", "--param=tsan-distinguish-volatile=1",                                       \
        "--param=tsan-instrument-func-entry-exit=0", "-fsanitize-coverage=trace-pc", "-Wno-tsan",            \
        "-fno-reorder-blocks", "-fno-thread-jumps", "-fno-tree-dominator-opts", "-fno-tree-ch"

#define LINK_FLAGS                                                                                           \
    "-shared", "-nostartfiles", "-fno-use-linker-plugin",                                                    \
        "-Wl,-Bsymbolic,-z,defs,-z,now,-z,relro,--gc-sections,--as-needed,--wrap=__tls_get_addr"

/* Without its constructors, host code is unreachable, and goes with all that it refers to. */
static const char merge_script[] =
    "SECTIONS { /DISCARD/ : { *(.init_array* .fini_array*) } } INSERT BEFORE .text;\n";

/* The object that all the mains make, as the linker's messages call it. */
#define MERGED_NAME "program"

enum { MAX_STATIC_SHARED_BYTES = 48 << 10 };

/* The other options tune nvcc's code, or allow what is always allowed here. */
static const struct {
    const char *option, *flag;
} options[] = {{"-std=c++20", "-std=gnu++20"},
               {"--fmad=false", "-ffp-contract=off"},
               {"-w", "-w"},
               {"-Werror", "-Werror"}};

typedef struct {
    QnBuild *build;
    const char *stand_ins; /* their folder */
    GString *absent;       /* the headers of libraries that the program names and we lack */
    bool in_lockstep;
    bool is_linked; /* device code in one main uses that in another */
    QnFindings findings;
} Compiler;

const char *qn_cuda_toolchain(QnArena *arena)
{
    static const char *const argv[] = {"g++",      "-###", LANGUAGE_FLAGS, CODE_FLAGS,  LOCKSTEP_FLAGS,
                                       LINK_FLAGS, "-E",   "-xc++",        "/dev/null", NULL};
    g_autofree char *headers = qn_headers_digest();
    const char *compiler = headers ? qn_compiler_identity(argv, arena) : NULL;
    return compiler ? qn_arena_printf(arena, "g++: %s, CUDA headers %.32s", compiler, headers) : NULL;
}

static const char *scratch_path(const Compiler *compiler, const char *name)
{
    return qn_arena_printf(compiler->build->arena, "%s/%s", compiler->build->toolchain.scratch, name);
}

static const char *object_path(const Compiler *compiler, uint32_t index)
{
    return qn_arena_own(compiler->build->arena, qn_object_path(compiler->build->toolchain.scratch, index),
                        g_free);
}

static bool write_file(const char *path, const char *text, GError **error)
{
    /* GLib 2.74 would leave the end of a longer file in place. */
    (void)remove(path);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static GStrvBuilder *begin_command(const QnProgram *program)
{
    GStrvBuilder *command = g_strv_builder_new();
    g_strv_builder_add_many(command, "g++", LANGUAGE_FLAGS, NULL);
    for (uint32_t i = 0; i < program->options.count; i++)
        for (size_t row = 0; row < G_N_ELEMENTS(options); row++)
            if (g_str_equal(program->options.items[i], options[row].option))
                g_strv_builder_add(command, options[row].flag);
    return command;
}

static bool append_epilogues(const Compiler *compiler, GError **error)
{
    const QnBuild *build = compiler->build;
    g_autofree char *epilogue = qn_requests_epilogue(&compiler->findings.requests);
    for (uint32_t i = 0; i < build->program->mains.count; i++) {
        g_autofree char *path =
            g_build_filename(build->toolchain.folder, build->program->mains.items[i], NULL);
        FILE *file = fopen(path, "ae");
        bool is_written = file && fputs(epilogue, file) >= 0;
        if (!file || fclose(file) != 0 || !is_written)
            return qn_fail_errno(error, "cannot write to %s", build->program->mains.items[i]);
    }
    return true;
}

static bool read_unit(Compiler *compiler, uint32_t index, GError **error)
{
    QnBuild *build = compiler->build;
    const char *path = scratch_path(compiler, "unit.ii");
    g_autofree char *headers = qn_headers_folder();
    g_autoptr(GStrvBuilder) command = begin_command(build->program);
    g_strv_builder_add_many(command, "-E", "-ftrack-macro-expansion=0", "-U_FORTIFY_SOURCE", "-isystem",
                            headers, "-isystem", compiler->stand_ins, "-include", "quern/prelude.h", "-o",
                            path, "-xc++", NULL);
    if (compiler->in_lockstep)
        g_strv_builder_add(command, "-DQUERN_LOCKSTEP");
    if (compiler->is_linked)
        g_strv_builder_add(command, "-DQUERN_LINKED");
    qn_build_add_main(build, index, command);
    char *text;
    if (!qn_build_run(build, command, error) || !g_file_get_contents(path, &text, NULL, error))
        return false;
    QnUnitOptions unit_options = {compiler->in_lockstep, compiler->absent->len > 0 && !compiler->is_linked};
    compiler->findings.units[index] =
        qn_unit_read(text, &compiler->findings.requests, unit_options, build->arena);
    return true;
}

/* Each reading starts the log afresh. */
static bool read_units(Compiler *compiler, GError **error)
{
    QnFindings *findings = &compiler->findings;
    g_string_truncate(compiler->build->toolchain.output, 0);
    findings->requests = qn_requests_of(compiler->build->program, compiler->build->arena);
    for (uint32_t i = 0; i < findings->n_units; i++)
        if (!read_unit(compiler, i, error))
            return false;
    return true;
}

static bool run_compiler(Compiler *compiler, uint32_t index, GError **error)
{
    const char *path = scratch_path(compiler, "unit.ii");
    g_autofree char *text =
        qn_unit_write(compiler->findings.units[index], &compiler->findings.requests, compiler->in_lockstep);
    g_autoptr(GStrvBuilder) command = begin_command(compiler->build->program);
    g_strv_builder_add_many(command, CODE_FLAGS, "-c", path, "-o", object_path(compiler, index), NULL);
    if (compiler->in_lockstep)
        g_strv_builder_add_many(command, LOCKSTEP_FLAGS, NULL);
    if (!compiler->is_linked)
        g_strv_builder_add(command, "-fwhole-program");
    return write_file(path, text, error) && qn_build_run(compiler->build, command, error);
}

/* A name that the compiler refuses is the fault of its step, so the unit is built again without it. */
static bool compile_unit(Compiler *compiler, uint32_t index, GError **error)
{
    GString *output = compiler->build->toolchain.output;
    size_t start = output->len;
    g_autoptr(GError) failure = NULL;
    while (!run_compiler(compiler, index, &failure)) {
        if (!qn_requests_take_refusals(&compiler->findings.requests, output->str + start,
                                       compiler->build->arena)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        g_clear_error(&failure);
        g_string_truncate(output, start);
    }
    return true;
}

static bool merge_objects(const Compiler *compiler, const char *path, GError **error)
{
    const char *script = scratch_path(compiler, "merge.ld");
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "g++", "-r", "-fno-use-linker-plugin", "-T", script, "-o", path, NULL);
    for (uint32_t i = 0; i < compiler->findings.n_units; i++)
        g_strv_builder_add(command, object_path(compiler, i));
    return write_file(script, merge_script, error) && qn_build_run(compiler->build, command, error);
}

static bool find_reaches(Compiler *compiler, GError **error)
{
    QnArena *arena = compiler->build->arena;
    const QnRequests *requests = &compiler->findings.requests;
    const char *path = scratch_path(compiler, MERGED_NAME);
    QnBytes code;
    if (!merge_objects(compiler, path, error) || !qn_build_read(compiler->build, path, &code, error))
        return false;
    g_autoptr(Elf) object = qn_object_open(code, error);
    if (!object)
        return false;
    g_autoptr(QnGraph) graph = qn_graph_new(object);
    QnReach *reaches = qn_arena_array(arena, QnReach, requests->count);
    for (uint32_t i = 0; i < requests->count; i++)
        if (requests->items[i].is_kernel && qn_request_is_met(&requests->items[i]))
            reaches[i] = qn_graph_reach(graph, qn_arena_printf(arena, QN_ADDRESS_PREFIX "%u", i), arena);
    compiler->findings.reaches = reaches;
    return true;
}

static bool compile_units(Compiler *compiler, GError **error)
{
    for (uint32_t i = 0; i < compiler->findings.n_units; i++)
        if (!compile_unit(compiler, i, error))
            return false;
    return find_reaches(compiler, error);
}

/* Only a build for lockstep shows whether a kernel really gets to volatile memory. */
static bool compile_as_needed(Compiler *compiler, GError **error)
{
    const QnFindings *findings = &compiler->findings;
    compiler->in_lockstep = false;
    if (!read_units(compiler, error))
        return false;
    for (uint32_t i = 0; i < findings->n_units; i++)
        compiler->in_lockstep |= findings->units[i]->may_need_lockstep;
    if (compiler->in_lockstep) {
        if (!read_units(compiler, error) || !compile_units(compiler, error))
            return false;
        for (uint32_t i = 0; i < findings->requests.count; i++)
            if (findings->reaches[i].has_volatile)
                return true;
        compiler->in_lockstep = false;
        if (!read_units(compiler, error))
            return false;
    }
    return compile_units(compiler, error);
}

static bool check_kernel(const char *name, const QnReach *reach, GString *log, GError **error)
{
    if (reach->unsupported)
        return qn_fail(error, QN_UNSUPPORTED,
                       "%s uses %s, which CUDA on a CPU does not have; run it on a GPU", name,
                       reach->unsupported);
    if (reach->shared_bytes > MAX_STATIC_SHARED_BYTES) {
        g_string_append_printf(log,
                               "error: %s uses too much shared data: %" PRIu64
                               " bytes, and the limit is %d; more must be dynamic\n",
                               name, reach->shared_bytes, MAX_STATIC_SHARED_BYTES);
        return qn_fail(error, QN_COMPILE_ERROR, "%s", log->str);
    }
    if (reach->has_volatile)
        g_string_append_printf(
            log,
            "warning: %s uses volatile memory, or reads what a neighbour wrote with no barrier between, so "
            "this program's warps run in lockstep, slowly. Lanes that have diverged may not meet again where "
            "they would on a GPU; __syncwarp() is exact.\n",
            name);
    else if (reach->has_shared && !reach->waits)
        g_string_append_printf(
            log,
            "warning: %s uses shared memory and never synchronises. Its threads run one after another, so "
            "the answer may not be right if it relies on warp lockstep.\n",
            name);
    return true;
}

static bool build_library(Compiler *compiler, const char *library, GError **error)
{
    const QnFindings *findings = &compiler->findings;
    if (!compile_as_needed(compiler, error))
        return false;
    for (uint32_t i = 0; i < findings->requests.count; i++)
        if (!check_kernel(findings->requests.items[i].name, &findings->reaches[i],
                          compiler->build->toolchain.output, error))
            return false;
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "g++", LINK_FLAGS, "-o", library, scratch_path(compiler, MERGED_NAME),
                            NULL);
    return qn_build_run(compiler->build, command, error);
}

/* Mains are first compiled each as a whole program, which gives faster kernels. */
static bool build_somehow(Compiler *compiler, const char *library, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (build_library(compiler, library, &failure))
        return true;
    if (compiler->findings.n_units > 1 &&
        strstr(compiler->build->toolchain.output->str, "undefined reference")) {
        compiler->is_linked = true;
        return build_library(compiler, library, error);
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

/* What is left to compile of a program that names an absent library is what its kernels reach. */
static void explain_failure(const Compiler *compiler, GError **error)
{
    GString *output = compiler->build->toolchain.output;
    g_string_replace(output, "undefined reference to `quern_host_function'",
                     "error: a kernel calls this function, which is not marked __device__", 0);
    if (qn_error_code(*error) != QN_COMPILE_ERROR || compiler->absent->len == 0 ||
        !g_regex_match_simple("error: .*\\b(cub|cuda|curand|cufft|thrust|__nv_|__pipeline)", output->str,
                              G_REGEX_RAW, 0))
        return;
    g_autofree char *log = qn_build_log(compiler->build);
    g_clear_error(error);
    qn_fail(error, QN_UNSUPPORTED,
            "CUDA on a CPU does not have %s; run this program on a GPU. The compiler said:\n%s",
            compiler->absent->str, log);
}

bool qn_cuda_build(QnBuild *build, QnImage *image, QnArtifact *artifact, GError **error)
{
    uint32_t n_units = build->program->mains.count;
    g_autoptr(GString) absent = g_string_new(NULL);
    Compiler compiler = {
        .build = build,
        .absent = absent,
        .findings = {.requests = qn_requests_of(build->program, build->arena),
                     .n_units = n_units,
                     .units = qn_arena_array(build->arena, QnUnit *, n_units)},
    };
    compiler.stand_ins = scratch_path(&compiler, "stand-ins");
    const char *library = scratch_path(&compiler, "program.so");
    if (!qn_headers_stand_in(build->program, compiler.stand_ins, absent, error) ||
        !append_epilogues(&compiler, error))
        return false;
    if (!build_somehow(&compiler, library, error)) {
        explain_failure(&compiler, error);
        return false;
    }
    image->is_cuda = true;
    return qn_build_read(build, library, &image->object, error) &&
           qn_cuda_describe(&compiler.findings, image, artifact, build->arena, error);
}
