#include "compile.h"

#include "backend/toolchain/diagnostics.h"
#include "backend/toolchain/toolchain.h"
#include "signatures.h"

#include <gnu/libc-version.h>

#define CODE_FLAGS                                                                                           \
    "-std=gnu11", "-O3", "-march=native", "-fopenmp", "-fno-math-errno", "-g", "-fPIC",                      \
        "-fno-semantic-interposition", "-fdiagnostics-color=never"

/* With -Bsymbolic the program's own `index` or `select` wins over libc's. With `now` and `relro` the
 * loader writes nothing after loading, so that a snapshot of the writable data stays right. */
#define LINK_FLAGS "-shared", "-Wl,-Bsymbolic,-z,defs,-z,now,-z,relro"

/* Given these when linking, GCC before 13 adds a constructor that flushes denormals for the whole thread. */
static const char *const compile_only_options[] = {"-ffast-math", "-Ofast", "-funsafe-math-optimizations",
                                                   NULL};

const char *qn_c_toolchain(QnArena *arena)
{
    /* The driver alone prints its version and what -march=native stands for, in about a millisecond. */
    static const char *const argv[] = {"cc", "-###", CODE_FLAGS, LINK_FLAGS, "-E", "-xc", "/dev/null", NULL};
    g_autoptr(GString) output = g_string_new(NULL);
    QnToolchain toolchain = {.folder = "/", .scratch = g_get_tmp_dir(), .output = output};
    if (!qn_toolchain_run(&toolchain, argv, NULL))
        return NULL;
    g_autofree char *flags = g_strjoinv(" ", (char **)argv);
    g_string_append(output, flags);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, output->str, -1);

    g_autoptr(GRegex) pattern = g_regex_new("\\w+ version [\\d.]+", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *version =
        g_regex_match(pattern, output->str, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
    return qn_arena_printf(arena, "%s, glibc %s, native %.32s", version ? version : "cc",
                           gnu_get_libc_version(), digest);
}

static void add_joined(GStrvBuilder *command, const char *prefix, const char *text)
{
    g_autofree char *word = g_strconcat(prefix, text, NULL);
    g_strv_builder_add(command, word);
}

static bool run(const QnToolchain *toolchain, GStrvBuilder *command, GError **error)
{
    g_auto(GStrv) argv = g_strv_builder_end(command);
    return qn_toolchain_run(toolchain, (const char *const *)argv, error);
}

static bool compile_main(const QnToolchain *toolchain, const QnProgram *program, uint32_t index,
                         GError **error)
{
    g_autofree char *object = qn_object_path(toolchain->scratch, index);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "cc", CODE_FLAGS, "-pipe", "-c", "-o", object, NULL);
    for (uint32_t i = 0; i < program->n_defines; i++) {
        g_autofree char *define = g_strconcat(program->defines[i].name, "=", program->defines[i].value, NULL);
        add_joined(command, "-D", define);
    }
    for (uint32_t i = 0; i < program->include_dirs.count; i++)
        add_joined(command, "-I./", program->include_dirs.items[i]);
    g_strv_builder_add_many(command, "-I.", "-xc", NULL);
    const char *path = program->mains.items[index];
    add_joined(command, path[0] == '-' || path[0] == '@' ? "./" : "", path);
    for (uint32_t i = 0; i < program->options.count; i++)
        g_strv_builder_add(command, program->options.items[i]);
    return run(toolchain, command, error);
}

static bool link_mains(const QnToolchain *toolchain, const QnProgram *program, const char *library,
                       GError **error)
{
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "cc", CODE_FLAGS, LINK_FLAGS, "-o", library, NULL);
    for (uint32_t i = 0; i < program->mains.count; i++) {
        g_autofree char *object = qn_object_path(toolchain->scratch, i);
        g_strv_builder_add(command, object);
    }
    g_strv_builder_add(command, "-lm");
    for (uint32_t i = 0; i < program->options.count; i++)
        if (!g_strv_contains(compile_only_options, program->options.items[i]))
            g_strv_builder_add(command, program->options.items[i]);
    return run(toolchain, command, error);
}

static bool build(const QnToolchain *toolchain, const QnProgram *program, const char *library, GError **error)
{
    for (uint32_t i = 0; i < program->mains.count; i++)
        if (!compile_main(toolchain, program, i, error))
            return false;
    return link_mains(toolchain, program, library, error);
}

static bool read_code(const char *library, QnArena *arena, QnBytes *code, GError **error)
{
    char *data;
    if (!g_file_get_contents(library, &data, &code->size, error))
        return false;
    code->data = qn_arena_own(arena, data, g_free);
    return true;
}

bool qn_c_compile(const QnProgram *program, const char *folder, QnArena *arena, QnArtifact *artifact,
                  GError **error)
{
    g_autofree char *scratch = g_canonicalize_filename(folder, "/");
    g_autofree char *root = qn_program_unpack(program, scratch, error);
    if (!root)
        return false;
    g_autofree char *library = g_build_filename(scratch, "program.so", NULL);
    g_autoptr(GString) output = g_string_new(NULL);
    QnToolchain toolchain = {.folder = root, .scratch = scratch, .output = output};
    g_autoptr(GError) failure = NULL;
    bool built = build(&toolchain, program, library, &failure);

    g_autofree char *log = qn_diagnostics_tidy(output, program, scratch, root);
    if (!built) {
        QnCode code = qn_error_code(failure);
        return qn_fail(error, code, "%s",
                       code == QN_COMPILE_ERROR && *log ? g_strchomp(log) : failure->message);
    }
    QnArtifact result = {.log = qn_arena_text(arena, log)};
    if (!read_code(library, arena, &result.code, error) ||
        !qn_signatures_read(&result, scratch, arena, error))
        return false;
    *artifact = result;
    return true;
}
