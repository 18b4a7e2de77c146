#include "outline.h"

/* Beyond the depth of any real program. What lies deeper is left as it is. */
enum { MAX_DEPTH = 64 };

/* Words whose parentheses hold no parameters. */
#define SPECIFIERS                                                                                           \
    "__attribute__ __attribute alignas decltype __typeof__ typeof __launch_bounds__ noexcept explicit"

typedef struct {
    const QnToken *tokens;
    QnArena *arena;
    GArray *declarations;
    int depth;
} Reader;

/* A declaration, as far as it has been read. */
typedef struct {
    QnDeclaration found;
    const QnToken *class_key; /* `struct`, `class` or `union` */
    bool is_type, is_namespace;
    bool is_named;          /* the declarator's name has gone by */
    bool is_in_initializer; /* after `=` */
    bool has_member_list;   /* after a constructor's colon */
} Head;

static void read_scope(Reader *reader, uint32_t first, uint32_t end, const char *scope, bool is_class);

/* The `>` that closes a list of template arguments, or `open` if there is none. */
static uint32_t closing_angle(const QnToken *tokens, uint32_t open)
{
    int depth = 0;
    for (uint32_t i = open; tokens[i].text[0] && !qn_token_is_any(&tokens[i], "; { }"); i++) {
        if (qn_token_is_any(&tokens[i], "( ["))
            i = tokens[i].partner;
        depth += qn_token_is(&tokens[i], "<") - qn_token_is(&tokens[i], ">");
        if (depth == 0)
            return i;
    }
    return open;
}

static void read_word(Head *head, const QnToken *word)
{
    QnDeclaration *found = &head->found;
    found->is_kernel |= qn_token_is(word, "__global__");
    found->is_device |= qn_token_is_any(word, "__global__ __device__ __constant__ __managed__");
    found->needs_body |= qn_token_is_any(word, "constexpr consteval auto");
    found->is_extern |= qn_token_is(word, "extern") && word[1].text[0] != '"';
    head->is_type |= qn_token_is_any(word, "typedef using static_assert enum concept");
    if (qn_token_is_any(word, "struct class union") && !qn_token_is(word - 1, "enum"))
        head->class_key = word;
    head->is_namespace |= qn_token_is(word, "namespace");
    if (qn_token_is(word, "operator") && !head->is_named) {
        found->name = "";
        found->is_function = head->is_named = true;
        found->is_separable = false;
    } else if (!head->is_named &&
               !qn_token_is_any(word, SPECIFIERS " __global__ __device__ __constant__ __managed__"))
        found->name = word->text;
}

/* Takes in the token at `at`, and gives the last of those that go with it. */
static uint32_t read_token(Head *head, const QnToken *tokens, uint32_t at)
{
    const QnToken *token = &tokens[at];
    bool follows_word = at > head->found.first && qn_token_is_word(token - 1);
    if (qn_token_is_any(token, "( [")) {
        bool is_call = qn_token_is(token, "(") && !(follows_word && qn_token_is_any(token - 1, SPECIFIERS));
        head->found.is_function |= is_call && !head->is_named;
        head->is_named |= is_call;
        return token->partner;
    }
    if (head->is_in_initializer)
        return at;
    if (qn_token_is(token, "<") && follows_word && !qn_token_is(token - 1, "operator"))
        return closing_angle(tokens, at);
    if (qn_token_is(token, "=") && !head->found.is_function)
        head->is_in_initializer = head->is_named = true;
    head->has_member_list |= qn_token_is(token, ":") && head->found.is_function;
    /* A member is defined apart from its class. */
    if (qn_token_is(token, "::") && (qn_token_is(token + 1, "~") || qn_token_is(token + 2, "(")) &&
        !head->is_named)
        head->found.is_separable = false;
    if (qn_token_is_word(token))
        read_word(head, token);
    return at;
}

static void record(Reader *reader, const Head *head, uint32_t end)
{
    QnDeclaration found = head->found;
    found.end = end;
    if (found.name && !head->is_namespace && (found.body || !head->is_type))
        g_array_append_val(reader->declarations, found);
}

static const char *namespace_scope(const Reader *reader, const Head *head, uint32_t brace)
{
    g_autoptr(GString) scope = g_string_new(head->found.scope);
    for (const QnToken *token = &reader->tokens[head->found.first]; token < &reader->tokens[brace]; token++)
        if (qn_token_is_word(token) && !qn_token_is_any(token, "inline namespace extern"))
            g_string_append_printf(scope, "%s::", token->text);
    return qn_arena_text(reader->arena, scope->str);
}

/* Records `struct Tag {...};` and `typedef struct Tag {...} Name;`, but no specialisation. */
static void record_class(Reader *reader, const Head *head, const QnToken *brace)
{
    const QnToken *tag = head->class_key + 1, *after = &reader->tokens[brace->partner + 1];
    bool has_name = qn_token_is(&reader->tokens[head->found.first], "typedef") && qn_token_is_word(after);
    bool is_plain = tag == brace ? has_name : qn_token_is_any(tag + 1, "{ :");
    if (!is_plain || !qn_token_is(after + has_name, ";"))
        return;
    QnDeclaration found = head->found;
    found.end = brace->partner + 2 + has_name;
    found.name = has_name ? after->text : tag->text;
    found.tag = tag == brace ? found.name : tag->text;
    g_array_append_val(reader->declarations, found);
}

/* Whether the braces at `at` end the declaration. */
static bool read_braces(Reader *reader, Head *head, uint32_t at)
{
    const QnToken *brace = &reader->tokens[at];
    bool is_linkage = at == head->found.first + 2 && qn_token_is(brace - 2, "extern");
    if (head->is_namespace || is_linkage) {
        read_scope(reader, at + 1, brace->partner, namespace_scope(reader, head, at), false);
        return true;
    }
    if (head->found.is_function && (!head->has_member_list || qn_token_is_any(brace - 1, ") } ."))) {
        head->found.body = at;
        record(reader, head, brace->partner + 1);
        return true;
    }
    if (head->class_key && !head->is_named) {
        read_scope(reader, at + 1, brace->partner, head->found.scope, true);
        record_class(reader, head, brace);
        head->found.is_separable = false;
        head->found.name = NULL;
    }
    return false;
}

static Head begin(uint32_t first, const char *scope, bool is_class)
{
    return (Head){.found = {.first = first, .scope = scope, .is_separable = !is_class}};
}

static void read_scope(Reader *reader, uint32_t first, uint32_t end, const char *scope, bool is_class)
{
    if (reader->depth == MAX_DEPTH)
        return;
    reader->depth++;
    Head head = begin(first, scope, is_class);
    for (uint32_t at = first; at < end; at++) {
        const QnToken *token = &reader->tokens[at];
        bool has_ended = qn_token_is(token, ";");
        if (has_ended)
            record(reader, &head, at + 1);
        else if (qn_token_is(token, ",") && !head.found.is_function) {
            head.found.is_separable = false;
            record(reader, &head, at + 1);
            head.is_named = head.is_in_initializer = false;
        } else if (qn_token_is(token, "{")) {
            has_ended = read_braces(reader, &head, at);
            at = token->partner;
        } else
            at = read_token(&head, reader->tokens, at);
        if (has_ended)
            head = begin(at + 1, scope, is_class);
    }
    reader->depth--;
}

QnOutline qn_outline_read(const QnTokens *tokens, QnArena *arena)
{
    g_autoptr(GArray) found = g_array_sized_new(FALSE, FALSE, sizeof(QnDeclaration), 1);
    read_scope(&(Reader){tokens->items, arena, found, 0}, 0, tokens->count, "", false);
    size_t count;
    QnDeclaration *items = qn_arena_own(arena, g_array_steal(found, &count), g_free);
    return (QnOutline){items, items + count};
}
