#include "rig.h"

#include "folder.h"

static const struct {
    QnLanguage language;
    const char *kernel, *global, *device, *restricted;
} dialects[] = {
    {QN_LANGUAGE_C, "", "", "", "restrict"},
    {QN_LANGUAGE_OPENCL, "__kernel", "__global", "", "restrict"},
    {QN_LANGUAGE_CUDA, "__global__", "", "__device__", "__restrict__"},
};

enum { MAX_LIST = 32 };

bool rig_speaks(QnLanguage language)
{
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        if (dialects[i].language == language)
            return true;
    return false;
}

void rig_open(Rig *rig)
{
    MUST(rig->device = rig->backend->device_open(rig->index, &error));
    MUST(rig->queue = rig->backend->queue_new(rig->device, &error));
    rig->kept = qn_arena_new();
    rig->by_text = g_hash_table_new(NULL, NULL);
}

void rig_close(Rig *rig)
{
    g_hash_table_unref(rig->by_text);
    qn_arena_free(rig->kept);
    rig->backend->queue_free(rig->queue);
    rig->backend->device_close(g_steal_pointer(&rig->device));
}

bool rig_has_grid(const Rig *rig)
{
    return qn_languages[rig->language].has_grid;
}

void rig_add_text(Rig *rig, QnTexts *texts, const char *text)
{
    if (!texts->items)
        texts->items = qn_arena_array(rig->arena, const char *, MAX_LIST);
    g_assert_cmpuint(texts->count, <, MAX_LIST);
    texts->items[texts->count++] = text;
}

void rig_add_file(QnProgram *program, const char *path, const char *text)
{
    g_assert_cmpuint(program->n_files, <, MAX_LIST);
    program->files[program->n_files++] = (QnFile){path, {text, strlen(text)}};
}

static void name_kernels(Rig *rig, QnProgram *program, const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new("KERNEL void (\\w+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL))
        rig_add_text(rig, &program->kernels, qn_arena_own(rig->arena, g_match_info_fetch(match, 1), g_free));
}

void rig_add_main(Rig *rig, QnProgram *program, const char *path, const char *text)
{
    if (rig->language == QN_LANGUAGE_CUDA)
        name_kernels(rig, program, text);
    rig_add_file(program, path, text);
    rig_add_text(rig, &program->mains, path);
}

void rig_add_define(QnProgram *program, const char *name, const char *value)
{
    g_assert_cmpuint(program->n_defines, <, MAX_LIST);
    program->defines[program->n_defines++] = (QnDefine){name, value};
}

QnProgram *rig_program(Rig *rig, const char *source)
{
    QnProgram *program = qn_arena_array(rig->arena, QnProgram, 1);
    program->language = rig->language;
    program->files = qn_arena_array(rig->arena, QnFile, MAX_LIST);
    program->defines = qn_arena_array(rig->arena, QnDefine, MAX_LIST);
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++)
        if (dialects[i].language == rig->language) {
            rig_add_define(program, "KERNEL", dialects[i].kernel);
            rig_add_define(program, "GLOBAL", dialects[i].global);
            rig_add_define(program, "DEVICE", dialects[i].device);
            rig_add_define(program, "RESTRICT", dialects[i].restricted);
        }
    if (source)
        rig_add_main(rig, program,
                     qn_arena_printf(rig->arena, "main%s", qn_languages[rig->language].extension), source);
    return program;
}

/* The folder is gone before the artifact is used, as it is in the service. */
static bool compile(Rig *rig, const QnProgram *program, QnArena *arena, QnArtifact *artifact, GError **error)
{
    g_autofree char *folder = g_build_filename(g_getenv("TMPDIR"), "compile-XXXXXX", NULL);
    g_assert_nonnull(g_mkdtemp(folder));
    bool compiled = rig->backend->compile(rig->device, program, folder, arena, artifact, error);
    qn_folder_remove(folder);
    assert_lacks(compiled ? artifact->log : (*error)->message, g_getenv("TMPDIR"));
    return compiled;
}

static Loaded *load(Rig *rig, const QnProgram *program, QnArena *arena)
{
    Loaded *loaded = qn_arena_array(arena, Loaded, 1);
    MUST(compile(rig, program, arena, &loaded->artifact, &error));
    MUST(loaded->module = rig->backend->module_load(rig->device, &loaded->artifact, &error));
    qn_arena_own(arena, loaded->module, (GDestroyNotify)rig->backend->module_free);
    return loaded;
}

Loaded *rig_compile(Rig *rig, const QnProgram *program)
{
    Loaded *compiled = qn_arena_array(rig->arena, Loaded, 1);
    MUST(compile(rig, program, rig->arena, &compiled->artifact, &error));
    return compiled;
}

Loaded *rig_load(Rig *rig, const QnProgram *program)
{
    return load(rig, program, rig->arena);
}

Loaded *rig_shared_as(Rig *rig, const char *source, const QnProgram *program)
{
    if (!g_hash_table_contains(rig->by_text, source))
        g_hash_table_insert(rig->by_text, (char *)source, load(rig, program, rig->kept));
    return g_hash_table_lookup(rig->by_text, source);
}

Loaded *rig_shared(Rig *rig, const char *source)
{
    return rig_shared_as(rig, source, rig_program(rig, source));
}

const char *rig_compile_error(Rig *rig, const QnProgram *program)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(compile(rig, program, rig->arena, &(QnArtifact){0}, &error));
    g_assert_error(error, QN_ERROR, QN_COMPILE_ERROR);
    g_assert_true(g_utf8_validate(error->message, -1, NULL));
    return qn_arena_text(rig->arena, error->message);
}

const QnSignature *rig_signature(const Loaded *loaded, const char *name)
{
    for (uint32_t i = 0; i < loaded->artifact.n_signatures; i++)
        if (g_str_equal(loaded->artifact.signatures[i].name, name))
            return &loaded->artifact.signatures[i];
    return NULL;
}

const QnParameter *rig_parameter(const Loaded *loaded, const char *kernel, const char *name)
{
    const QnSignature *signature = rig_signature(loaded, kernel);
    for (uint32_t i = 0; signature && i < signature->n_parameters; i++)
        if (g_str_equal(signature->parameters[i].name, name))
            return &signature->parameters[i];
    g_error("there is no kernel %s with a parameter %s", kernel, name);
}

QnKernel *rig_kernel(Rig *rig, const Loaded *loaded, const char *name)
{
    const QnSignature *signature = rig_signature(loaded, name);
    if (!signature)
        g_error("there is no kernel %s", name);
    g_assert_cmpstr(signature->unusable, ==, NULL);
    QnKernel *kernel;
    MUST(kernel = rig->backend->module_kernel(loaded->module, signature, &error));
    return kernel;
}

QnMemory *rig_memory(Rig *rig, const void *data, size_t size_bytes)
{
    g_autofree void *zeros = data ? NULL : g_malloc0(size_bytes);
    QnMemory *memory;
    MUST(memory = rig->backend->memory_new(rig->device, size_bytes, &error));
    MUST(rig->backend->queue_copy_in(rig->queue, (QnPlace){memory, 0}, data ? data : zeros, size_bytes,
                                     &error));
    MUST(rig->backend->queue_finish(rig->queue, &error));
    return qn_arena_own(rig->arena, memory, (GDestroyNotify)rig->backend->memory_free);
}

void *rig_read(Rig *rig, QnMemory *memory, size_t size_bytes)
{
    void *data = qn_arena_alloc(rig->arena, size_bytes);
    MUST(rig->backend->queue_copy_out(rig->queue, data, (QnPlace){memory, 0}, size_bytes, &error));
    MUST(rig->backend->queue_finish(rig->queue, &error));
    return data;
}

QnLaunch rig_single(const Rig *rig, const QnArgument *arguments)
{
    if (!rig_has_grid(rig))
        return (QnLaunch){.arguments = arguments};
    return (QnLaunch){.n_dims = 1, .global = {1, 1, 1}, .arguments = arguments};
}

const char *rig_refusal(Rig *rig, QnKernel *kernel, const QnLaunch *launch)
{
    g_autoptr(GError) error = NULL;
    g_assert_false(rig->backend->queue_launch(rig->queue, kernel, launch, NULL, &error));
    g_assert_error(error, QN_ERROR, QN_BAD_LAUNCH);
    return qn_arena_text(rig->arena, error->message);
}

int32_t rig_result_of(Rig *rig, const Loaded *loaded, const char *name)
{
    QnMemory *out = rig_memory(rig, NULL, sizeof(int32_t));
    rig_call(rig, loaded, name, ARGUMENTS(AT(out, 0)));
    return *(int32_t *)rig_read(rig, out, sizeof(int32_t));
}

void rig_call(Rig *rig, const Loaded *loaded, const char *name, const QnArgument *arguments)
{
    QnLaunch launch = rig_single(rig, arguments);
    MUST(rig->backend->queue_launch(rig->queue, rig_kernel(rig, loaded, name), &launch, NULL, &error));
    MUST(rig->backend->queue_finish(rig->queue, &error));
}
