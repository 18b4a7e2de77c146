#include "rewrite.h"

typedef struct {
    QnTokens *tokens;
    bool in_lockstep;
    QnArena *arena;
    GHashTable *references; /* to dynamic shared memory: each one's scope and name */
} Rewriter;

static uint32_t index_of(const Rewriter *rewriter, const QnToken *token)
{
    return (uint32_t)(token - rewriter->tokens->items);
}

static QnToken *partner(const Rewriter *rewriter, const QnToken *bracket)
{
    return &rewriter->tokens->items[bracket->partner];
}

static void erase(Rewriter *rewriter, const QnToken *first, const QnToken *last)
{
    qn_tokens_erase(rewriter->tokens, index_of(rewriter, first), index_of(rewriter, last) + 1);
}

static void rewrite_mark(Rewriter *rewriter G_GNUC_UNUSED, QnToken *token)
{
    token->replacement = " ";
}

/* Lockstep orders lanes by their address, which says little across functions. */
static void rewrite_kernel_mark(Rewriter *rewriter, QnToken *token)
{
    token->replacement = rewriter->in_lockstep ? "__attribute__((flatten))" : " ";
}

static void rewrite_noinline(Rewriter *rewriter G_GNUC_UNUSED, QnToken *token)
{
    if (!qn_token_is_any(token - 1, "( , ::"))
        token->replacement = "__attribute__((noinline))";
}

static void rewrite_bounds(Rewriter *rewriter, QnToken *token)
{
    if (qn_token_is(token + 1, "("))
        erase(rewriter, token, partner(rewriter, token + 1));
}

/* A declaration may be repeated in one scope, and a definition may not: a repeat defines another name. */
static const char *reference_name(Rewriter *rewriter, QnToken *name)
{
    QnToken *scope = name;
    for (; scope->text[0] && !qn_token_is(scope, "{"); scope--)
        if (qn_token_is(scope, "}"))
            scope = partner(rewriter, scope);
    if (g_hash_table_add(rewriter->references, g_strdup_printf("%p %s", (void *)scope, name->text)))
        return name->text;
    return qn_arena_printf(rewriter->arena, "quern_repeat_%u", index_of(rewriter, name));
}

/* `extern __shared__ T a[], b[];` becomes `static thread_local T (&a)[] = ..., (&b)[] = ...;`, since each
 * such name, whatever its type, stands for the same memory. */
static void bind_to_dynamic_shared(Rewriter *rewriter, QnToken *token)
{
    bool is_array = false;
    for (token++; token->text[0] && !qn_token_is(token - 1, ";"); token++) {
        if (qn_token_is(token + 1, "[") && qn_token_is_word(token)) {
            token->replacement = qn_arena_printf(rewriter->arena, "(&%s)", reference_name(rewriter, token));
            is_array = true;
        } else if (qn_token_is_any(token, "( ["))
            token = partner(rewriter, token);
        else if (is_array && qn_token_is_any(token, ", ;"))
            token->replacement =
                qn_arena_printf(rewriter->arena, " = ::quern::DynamicShared()%s", token->text);
    }
}

/* A block's threads all run on one OS thread, and no other block does until they have ended. */
static void rewrite_shared(Rewriter *rewriter, QnToken *token)
{
    token->replacement = "thread_local";
    QnToken *word = token;
    while (word[-1].text[0] && !qn_token_is_any(word - 1, "; { }"))
        word--;
    while (word->text[0] && !qn_token_is_any(word, "extern ;"))
        word++;
    if (qn_token_is(word, "extern")) {
        word->replacement = "static";
        bind_to_dynamic_shared(rewriter, token);
    }
}

/* A statement with neither instructions nor operands only restrains the compiler, and stays. */
static void rewrite_asm(Rewriter *rewriter, QnToken *token)
{
    QnToken *open = token + 1;
    for (; qn_token_is_word(open); open++)
        open->replacement = "";
    if (!qn_token_is(open, "("))
        return;
    if (qn_token_is(open + 1, "\"\"") && open[2].text[0] != '"' &&
        open->partner <= index_of(rewriter, open) + 6)
        return;
    erase(rewriter, token, partner(rewriter, open));
    token->replacement = "::quern_unsupported_inline_PTX()";
}

/* Since CUDA 12 the word is free for a program's own names, so the template goes by another. */
static void rewrite_texture(Rewriter *rewriter G_GNUC_UNUSED, QnToken *token)
{
    if (!qn_token_is(token + 1, "<") || qn_token_is_any(token - 1, ". -> ::"))
        return;
    QnToken *at = token + 2;
    while (qn_token_is_word(at) || qn_token_is_any(at, "1 2 3 , ::"))
        at++;
    if (qn_token_is(at, ">"))
        token->replacement = "::quern::Texture";
}

static bool starts_three(const QnToken *token, const char *text)
{
    return qn_token_is(token, text) && qn_token_is(token + 1, text) && qn_token_is(token + 2, text);
}

/* `kernel<<<...>>>(arguments)` becomes a call, and a mark by which it is refused if a kernel reaches it. */
static void rewrite_launch(Rewriter *rewriter, QnToken *token)
{
    if (!starts_three(token, "<") || qn_token_is(token - 1, "operator"))
        return;
    for (QnToken *at = token; at->text[0] && !qn_token_is(at, ";"); at++) {
        if (starts_three(at, ">") && qn_token_is(at + 3, "(")) {
            erase(rewriter, token, at + 2);
            partner(rewriter, at + 3)->replacement = "), ::quern_unsupported_dynamic_parallelism()";
            return;
        }
        if (qn_token_is_any(at, "( [ {"))
            at = partner(rewriter, at);
    }
}

static const struct {
    const char *texts;
    void (*rewrite)(Rewriter *rewriter, QnToken *token);
} rules[] = {
    {"__device__ __constant__ __managed__", rewrite_mark},
    {"__global__", rewrite_kernel_mark},
    {"__noinline__", rewrite_noinline},
    {"__launch_bounds__", rewrite_bounds},
    {"__shared__", rewrite_shared},
    {"asm __asm __asm__", rewrite_asm},
    {"texture", rewrite_texture},
    {"<", rewrite_launch},
};

/* The compiler works it out, template parameters and all, and leaves it in the debug information. */
static void declare_bound(Rewriter *rewriter, const QnDeclaration *kernel)
{
    QnToken *items = rewriter->tokens->items, *word = &items[kernel->first], *body = &items[kernel->body];
    while (word < body && !(qn_token_is(word, "__launch_bounds__") && qn_token_is(word + 1, "(")))
        word++;
    if (word == body || body->replacement)
        return;
    const char *open = rewriter->tokens->source + word[1].offset;
    g_autofree char *arguments = g_strndup(open, partner(rewriter, word + 1)->offset - word[1].offset + 1);
    if (!strchr(arguments, '#'))
        body->replacement =
            qn_arena_printf(rewriter->arena, "{ char " QN_LAUNCH_BOUND_NAME "[::quern::launch_bound%s];",
                            g_strdelimit(arguments, "\n", ' '));
}

void qn_rewrite(QnTokens *tokens, const QnOutline *outline, bool in_lockstep, QnArena *arena)
{
    g_autoptr(GHashTable) references = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Rewriter rewriter = {tokens, in_lockstep, arena, references};
    qn_outline_each (declaration, outline)
        if (declaration->is_kernel && declaration->body)
            declare_bound(&rewriter, declaration);
    for (QnToken *token = tokens->items; token->text[0]; token++)
        for (size_t i = 0; i < G_N_ELEMENTS(rules) && !token->replacement; i++)
            if (qn_token_is_any(token, rules[i].texts))
                rules[i].rewrite(&rewriter, token);
}

void qn_rewrite_marks(QnTokens *tokens)
{
    for (QnToken *token = tokens->items; token->text[0]; token++)
        if (qn_token_is_any(token, "__global__ __device__ __constant__ __managed__ __shared__ __noinline__"))
            token->replacement = "";
}

bool qn_mentions_volatile(const QnTokens *tokens)
{
    for (const QnToken *token = tokens->items; token->text[0]; token++)
        if (!token->replacement && qn_token_is_any(token, "volatile __volatile__"))
            return true;
    return false;
}
