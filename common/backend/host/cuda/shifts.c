#include "shifts.h"

static bool starts_pair(const QnToken *token)
{
    return qn_token_is_any(token, "< >") && qn_token_is(token + 1, token->text) &&
           token[1].offset == token->offset + 1 && !token->replacement;
}

/* A class's own operator might take `quern::shift` for its count. */
static bool has_own_operator(const QnTokens *tokens, const QnOutline *outline)
{
    qn_outline_each (function, outline)
        for (uint32_t i = function->first; function->is_device && i < function->end; i++)
            if (qn_token_is(&tokens->items[i], "operator") && starts_pair(&tokens->items[i + 1]))
                return true;
    return false;
}

static bool may_close_templates(const QnToken *items, const QnToken *token)
{
    for (; !qn_token_is_any(token, "; ( [ {"); token--) {
        if (qn_token_is_any(token, ") ] }"))
            token = &items[token->partner];
        else if (qn_token_is(token, "<") && !qn_token_is(token - 1, "<") &&
                 !qn_token_is_any(token + 1, "< ="))
            return true;
    }
    return false;
}

/* Not a launch, an assignment or a fold, and not by a literal. */
static bool is_variable_shift(const QnToken *items, const QnToken *token)
{
    if (!starts_pair(token) || qn_token_is_any(token - 1, "< .") || qn_token_is_any(token + 2, "< > = ."))
        return false;
    if (g_ascii_isdigit(token[2].text[0]) && !qn_token_is_any(token + 3, "+ - * / %"))
        return false;
    return qn_token_is(token, "<") || !may_close_templates(items, token);
}

void qn_shifts_saturate(QnTokens *tokens, const QnOutline *outline)
{
    if (has_own_operator(tokens, outline))
        return;
    qn_outline_each (function, outline)
        for (uint32_t i = function->body; i && function->is_device && i < function->end; i++) {
            QnToken *token = &tokens->items[i];
            if (is_variable_shift(tokens->items, token))
                token->replacement = qn_token_is(token, "<") ? "<< ::quern::shift <" : "<< ::quern::shift >";
        }
}
