#include "tokens.h"

enum { N_SENTINELS = 4 };

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || byte == '\\' || (byte & 0x80);
}

bool qn_token_is_word(const QnToken *token)
{
    return is_word_byte(token->text[0]) && !g_ascii_isdigit(token->text[0]) && !strpbrk(token->text, "\"'");
}

bool qn_token_is_any(const QnToken *token, const char *texts)
{
    size_t length = strlen(token->text);
    for (const char *at = texts; length && (at = strstr(at, token->text)); at++)
        if ((at == texts || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static const char *quoted_end(const char *quote)
{
    const char *at = quote + 1;
    while (*at && *at != *quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == *quote);
}

static const char *raw_string_end(const char *quote)
{
    g_autofree char *closer = g_strdup_printf(")%.*s\"", (int)strcspn(quote + 1, "("), quote + 1);
    const char *end = strstr(quote, closer);
    return end ? end + strlen(closer) : quoted_end(quote);
}

static const char *token_end(const char *start)
{
    if (*start == '"' || *start == '\'')
        return quoted_end(start);
    if (!is_word_byte(*start))
        return start + (strncmp(start, "::", 2) == 0 || strncmp(start, "->", 2) == 0 ? 2 : 1);
    const char *at = start;
    while (is_word_byte(*at) || (g_ascii_isdigit(*start) && (*at == '\'' || *at == '.')))
        at++;
    return *at == '"' && at[-1] == 'R' && at - start <= 3 ? raw_string_end(at) : at;
}

/* A line marker ends with flags, of which 3 stands for a system header. */
static void follow_marker(const char *line, const char *end, bool *is_system)
{
    const char *quote = memrchr(line, '"', (size_t)(end - line));
    if (quote && line[1] == ' ' && g_ascii_isdigit(line[2]))
        *is_system = memchr(quote, '3', (size_t)(end - quote)) != NULL;
}

/* Gives the start of the next line; a raw string may span several. */
static const char *read_line(const char *source, const char *at, GArray *items, QnArena *arena)
{
    while (*(at += strspn(at, " \t\r\f\v")) && *at != '\n') {
        const char *end = token_end(at);
        QnToken token = {.text = qn_arena_copy(arena, at, (size_t)(end - at)),
                         .offset = (size_t)(at - source)};
        g_array_append_val(items, token);
        at = end;
    }
    return at + (*at == '\n');
}

static bool pair_brackets(QnToken *items, uint32_t count)
{
    static const char openers[] = "([{", closers[] = ")]}";
    /* Until it is closed, an opener's partner is the opener around it. */
    uint32_t open = count;
    for (uint32_t i = 0; i < count; i++) {
        const char *closer = strchr(closers, items[i].text[0]);
        if (strchr(openers, items[i].text[0])) {
            items[i].partner = open;
            open = i;
        } else if (closer) {
            if (items[open].text[0] != openers[closer - closers])
                return false;
            items[i].partner = open;
            open = items[open].partner;
            items[items[i].partner].partner = i;
        }
    }
    return open == count;
}

QnTokens qn_tokens_read(const char *source, QnArena *arena)
{
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(QnToken));
    const QnToken sentinel = {.text = ""};
    g_array_append_val(items, sentinel);
    bool is_system = false;
    for (const char *line = source; *line;) {
        const char *end = strchrnul(line, '\n');
        if (*line == '#')
            follow_marker(line, end, &is_system);
        line = *line == '#' || is_system ? end + (*end == '\n') : read_line(source, line, items, arena);
    }
    QnTokens tokens = {.source = source, .size = strlen(source), .count = items->len - 1};
    for (int i = 0; i < N_SENTINELS; i++)
        g_array_append_val(items, sentinel);
    tokens.items = (QnToken *)qn_arena_own(arena, g_array_steal(items, NULL), g_free) + 1;
    tokens.is_balanced = pair_brackets(tokens.items, tokens.count);
    return tokens;
}

void qn_tokens_erase(QnTokens *tokens, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end; i++)
        tokens->items[i].replacement = "";
}

void qn_tokens_write(const QnTokens *tokens, GString *out)
{
    size_t done = 0;
    for (const QnToken *token = tokens->items; token < tokens->items + tokens->count; token++) {
        if (!token->replacement)
            continue;
        g_string_append_len(out, tokens->source + done, (gssize)(token->offset - done));
        g_string_append(out, token->replacement);
        /* Lines keep their numbers, and columns too as far as they can. */
        size_t length = strlen(token->text);
        for (size_t i = strlen(token->replacement); i < length; i++)
            g_string_append_c(out, token->text[i] == '\n' ? '\n' : ' ');
        done = token->offset + length;
    }
    g_string_append_len(out, tokens->source + done, (gssize)(tokens->size - done));
}
