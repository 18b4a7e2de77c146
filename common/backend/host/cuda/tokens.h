/* The preprocessor's output, with the user's own part of it as tokens that can be rewritten. System headers,
 * line markers and pragmas pass through untouched, so the compiler still reports the user's files and lines.
 */
#pragma once

#include "arena.h"

#include <stdbool.h>

typedef struct {
    const char *text; /* of a word or literal, "::", "->", or any other single character */
    size_t offset;
    uint32_t partner;        /* of a bracket: the index of the other */
    const char *replacement; /* NULL to keep it */
} QnToken;

typedef struct {
    const char *source;
    size_t size;
    uint32_t count;
    QnToken *items; /* after one and before four whose text is "", so that looking about needs no check */
    bool is_balanced;
} QnTokens;

/* The source ends with a zero byte and outlives the result, which is in the arena. */
QnTokens qn_tokens_read(const char *source, QnArena *arena);
/* Appends the source with its replacements. */
void qn_tokens_write(const QnTokens *tokens, GString *out);

/* Leaves out the tokens from `first` to before `end`. */
void qn_tokens_erase(QnTokens *tokens, uint32_t first, uint32_t end);

static inline bool qn_token_is(const QnToken *token, const char *text)
{
    return strcmp(token->text, text) == 0;
}

static inline bool qn_token_is_erased(const QnToken *token)
{
    return token->replacement && !*token->replacement;
}

/* `texts` are separated by spaces. */
bool qn_token_is_any(const QnToken *token, const char *texts);
bool qn_token_is_word(const QnToken *token);
