#include "compiler.h"

#include "cache.h"

enum { MAX_OUTPUT_BYTES = 4096 };

typedef struct {
    QnCompiled callback;
    void *context;
} Request;

typedef struct {
    QnCompiler *compiler;
    char *key;
    const QnTargetInfo *target;
    QnDigest digest;
    GBytes *program; /* NULL until it has been supplied */
    GBytes *artifact;
    GArray *requests;
    QnChild *child; /* NULL while it waits its turn */
    guint timer;
    GString *output; /* shown only if the compiler dies */
    GError *error;
} Build;

struct QnCompiler {
    const QnHome *home;
    char *cache_folder;
    GPtrArray *builds; /* oldest first; the first few are running */
};

static void start_builds(QnCompiler *compiler);

static void build_free(void *data)
{
    Build *build = data;
    g_clear_pointer(&build->child, qn_child_stop);
    g_clear_handle_id(&build->timer, g_source_remove);
    g_clear_pointer(&build->artifact, g_bytes_unref);
    g_clear_error(&build->error);
    g_clear_pointer(&build->program, g_bytes_unref);
    g_array_unref(build->requests);
    g_string_free(build->output, TRUE);
    g_free(build->key);
    g_free(build);
}

QnCompiler *qn_compiler_new(const QnHome *home, const char *cache_folder)
{
    QnCompiler *compiler = g_new0(QnCompiler, 1);
    *compiler = (QnCompiler){home, g_strdup(cache_folder), g_ptr_array_new_with_free_func(build_free)};
    return compiler;
}

void qn_compiler_free(QnCompiler *compiler)
{
    g_ptr_array_unref(compiler->builds);
    g_free(compiler->cache_folder);
    g_free(compiler);
}

static void finish(Build *build)
{
    QnCompiler *compiler = build->compiler;
    guint index = 0;
    g_ptr_array_find(compiler->builds, build, &index);
    g_ptr_array_steal_index(compiler->builds, index);
    if (build->artifact)
        qn_cache_put(compiler->cache_folder, build->key, build->artifact);
    for (guint i = 0; i < build->requests->len; i++) {
        const Request *request = &g_array_index(build->requests, Request, i);
        request->callback(build->artifact, build->artifact ? NULL : build->error, request->context);
    }
    build_free(build);
    start_builds(compiler);
}

static void on_message(const QnMessage *message, void *context)
{
    Build *build = context;
    g_autoptr(QnArena) arena = qn_arena_new();
    QnResult failure = {0};
    if (build->artifact || build->error)
        return;
    if (message->type == QN_MESSAGE_ARTIFACT &&
        qn_decode(qn_code_artifact, message->body, arena, &(QnArtifact){0}))
        build->artifact = g_bytes_ref(message->body);
    else if (qn_decode(qn_code_result, message->body, arena, &failure) && failure.code && failure.detail)
        qn_fail(&build->error, failure.code, "%s", failure.detail);
}

static void on_output(QnBytes text, void *context)
{
    Build *build = context;
    g_string_append_len(build->output, text.data,
                        (gssize)MIN(text.size, MAX_OUTPUT_BYTES - build->output->len));
}

static void on_compiler_exit(const char *how, void *context)
{
    Build *build = context;
    const GError *excess = qn_child_excess(g_steal_pointer(&build->child));
    if (!build->artifact && !build->error)
        qn_fail(&build->error, QN_COMPILE_ERROR, "the compiler %s\n%s", excess ? excess->message : how,
                build->output->str);
    finish(build);
}

static gboolean on_timer(void *context)
{
    Build *build = context;
    build->timer = 0;
    if (!build->error)
        qn_fail(&build->error, QN_COMPILE_ERROR,
                "compiling took longer than the limit of %d s; see --compile-timeout",
                build->compiler->home->compile_timeout_s);
    finish(build);
    return G_SOURCE_REMOVE;
}

static void start_builds(QnCompiler *compiler)
{
    static const QnChildHandlers handlers = {on_message, on_output, on_compiler_exit};
    const QnHome *home = compiler->home;
    int n_cores = CPU_COUNT(&home->share->cores);
    guint n_at_once = MAX(2, n_cores);
    for (guint i = 0; i < MIN(compiler->builds->len, n_at_once); i++) {
        Build *build = compiler->builds->pdata[i];
        if (build->timer || !build->program)
            continue;
        build->child = qn_child_start(home, "compile", build->target->backend, build->target->index,
                                      &handlers, build, &build->error);
        build->timer = g_timeout_add(build->child ? home->compile_timeout_s * 1000 : 0, on_timer, build);
        if (!build->child)
            continue;
        qn_child_watch(build->child,
                       &(QnQuota){home->compile_bytes, home->scratch_bytes, qn_max_worker_tasks(n_cores),
                                  "--compile-memory"},
                       true);
        qn_channel_send(qn_child_channel(build->child),
                        &(QnMessage){.type = QN_MESSAGE_COMPILE, .body = build->program});
    }
}

GBytes *qn_compiler_look_up(QnCompiler *compiler, const QnDigest *program, const QnTargetInfo *target)
{
    g_autofree char *key = qn_cache_key(program, target);
    return qn_cache_get(compiler->cache_folder, key);
}

bool qn_compiler_request(QnCompiler *compiler, const QnDigest *program, const QnTargetInfo *target,
                         QnCompiled callback, void *context)
{
    g_autofree char *key = qn_cache_key(program, target);
    Build *build = NULL;
    for (guint i = 0; i < compiler->builds->len; i++)
        if (g_str_equal(((Build *)compiler->builds->pdata[i])->key, key))
            build = compiler->builds->pdata[i];
    if (!build) {
        build = g_new0(Build, 1);
        *build = (Build){.compiler = compiler,
                         .key = g_steal_pointer(&key),
                         .target = target,
                         .digest = *program,
                         .requests = g_array_new(FALSE, FALSE, sizeof(Request)),
                         .output = g_string_new("")};
        g_ptr_array_add(compiler->builds, build);
    }
    g_array_append_vals(build->requests, &(Request){callback, context}, 1);
    return build->program;
}

void qn_compiler_supply(QnCompiler *compiler, GBytes *program)
{
    QnDigest digest = qn_digest((QnBytes){g_bytes_get_data(program, NULL), g_bytes_get_size(program)});
    for (guint i = 0; i < compiler->builds->len; i++) {
        Build *build = compiler->builds->pdata[i];
        if (!build->program && qn_digest_equal(&build->digest, &digest))
            build->program = g_bytes_ref(program);
    }
    start_builds(compiler);
}

void qn_compiler_withdraw(QnCompiler *compiler, void *context)
{
    for (guint i = compiler->builds->len; i-- > 0;) {
        GArray *requests = ((Build *)compiler->builds->pdata[i])->requests;
        for (guint j = requests->len; j-- > 0;)
            if (g_array_index(requests, Request, j).context == context)
                g_array_remove_index(requests, j);
        if (requests->len == 0)
            g_ptr_array_remove_index(compiler->builds, i);
    }
    start_builds(compiler);
}
