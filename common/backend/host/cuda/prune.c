#include "prune.h"

/* A function may be marked on one of its declarations only. */
static GHashTable *device_functions(const QnOutline *outline)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    qn_outline_each (declaration, outline)
        if (declaration->is_device && declaration->is_function && !declaration->body && *declaration->name)
            g_hash_table_add(names, (char *)declaration->name);
    return names;
}

/* The call that is left fails to link if a kernel reaches it. An empty constructor is allowed in device code.
 */
static void hollow_out(QnTokens *tokens, const QnDeclaration *function)
{
    if (!function->body || function->needs_body || function->end == function->body + 2)
        return;
    qn_tokens_erase(tokens, function->body + 1, function->end - 1);
    tokens->items[function->body].replacement = "{ ::quern_host_function();";
}

/* Other variables and classes stay, so that the compiler reports what is not a declaration at all. */
static bool mentions_toolkit(const QnTokens *tokens, const QnDeclaration *variable)
{
    for (uint32_t i = variable->first; i < variable->end; i++)
        if (g_ascii_strncasecmp(tokens->items[i].text, "cu", 2) == 0 ||
            qn_token_is(&tokens->items[i], "thrust"))
            return true;
    return false;
}

static void add_words(GHashTable *words, const QnTokens *tokens, uint32_t first, uint32_t end)
{
    for (const QnToken *token = &tokens->items[first]; token < &tokens->items[end]; token++)
        if (!qn_token_is_erased(token))
            g_hash_table_add(words, (char *)token->text);
}

/* Of the candidates, which are in order, erases those that no text that stays has a word for. */
static void erase_unmentioned(QnTokens *tokens, GPtrArray *candidates, GHashTable *wanted)
{
    g_autoptr(GHashTable) words = g_hash_table_new(g_str_hash, g_str_equal);
    uint32_t done = 0;
    for (guint i = 0; i < candidates->len; i++) {
        const QnDeclaration *candidate = candidates->pdata[i];
        add_words(words, tokens, done, candidate->first);
        done = candidate->end;
    }
    add_words(words, tokens, done, tokens->count);
    for (guint before = 0; before != candidates->len;) {
        before = candidates->len;
        for (guint i = candidates->len; i-- > 0;) {
            const QnDeclaration *candidate = candidates->pdata[i];
            if (!g_hash_table_contains(words, candidate->name) &&
                !(candidate->tag && g_hash_table_contains(words, candidate->tag)) &&
                !g_hash_table_contains(wanted, candidate->name))
                continue;
            add_words(words, tokens, candidate->first, candidate->end);
            g_ptr_array_remove_index(candidates, i);
        }
    }
    for (guint i = 0; i < candidates->len; i++) {
        const QnDeclaration *candidate = candidates->pdata[i];
        qn_tokens_erase(tokens, candidate->first, candidate->end);
    }
}

void qn_prune(QnTokens *tokens, const QnOutline *outline, GHashTable *wanted, bool device_too)
{
    g_autoptr(GHashTable) on_device = device_functions(outline);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    qn_outline_each (declaration, outline) {
        bool is_host = !declaration->is_device && !g_hash_table_contains(on_device, declaration->name);
        if (is_host)
            hollow_out(tokens, declaration);
        if (declaration->is_separable && (is_host || device_too) &&
            (declaration->is_function || mentions_toolkit(tokens, declaration)))
            g_ptr_array_add(candidates, (QnDeclaration *)declaration);
    }
    erase_unmentioned(tokens, candidates, wanted);
}
