#include "job/expr.h"

#include "suggest.h"

#include <string.h>

enum { MAX_DEPTH = 64 };

/* C's precedence. Where one symbol starts another, the longer comes first. */
static const struct {
    const char *symbol;
    int precedence;
    QnOp op;
} operators[] = {
    {"||", 1, QN_OP_LOGICAL_OR},    {"&&", 2, QN_OP_LOGICAL_AND},
    {"|", 3, QN_OP_BIT_OR},         {"^", 4, QN_OP_BIT_XOR},
    {"&", 5, QN_OP_BIT_AND},        {"==", 6, QN_OP_EQUAL},
    {"!=", 6, QN_OP_NOT_EQUAL},     {"<<", 8, QN_OP_SHIFT_LEFT},
    {">>", 8, QN_OP_SHIFT_RIGHT},   {"<=", 7, QN_OP_LESS_EQUAL},
    {">=", 7, QN_OP_GREATER_EQUAL}, {"<", 7, QN_OP_LESS},
    {">", 7, QN_OP_GREATER},        {"+", 9, QN_OP_ADD},
    {"-", 9, QN_OP_SUBTRACT},       {"//", 10, QN_OP_FLOOR_DIVIDE},
    {"/", 10, QN_OP_DIVIDE},        {"*", 10, QN_OP_MULTIPLY},
    {"%", 10, QN_OP_MODULO},
};

typedef struct {
    const char *name;
    QnOp op;
    bool takes_buffer; /* before its numbers */
    int n_numbers;
} Function;

static const Function functions[] = {
    {"min", QN_OP_MIN, false, 2},   {"max", QN_OP_MAX, false, 2},
    {"abs", QN_OP_ABS, false, 1},   {"floor", QN_OP_FLOOR, false, 1},
    {"ceil", QN_OP_CEIL, false, 1}, {"sqrt", QN_OP_SQRT, false, 1},
    {"pow", QN_OP_POW, false, 2},   {"log2", QN_OP_LOG2, false, 1},
    {"len", QN_OP_LEN, true, 0},    {"ceil_div", QN_OP_CEIL_DIV, false, 2},
    {"dim", QN_OP_DIM, true, 1},    {"round_up", QN_OP_ROUND_UP, false, 2},
    {"real", QN_OP_REAL, true, 1},  {"imag", QN_OP_IMAG, true, 1},
};

/* Each parse_ function leaves the root of what it read as the last of `nodes`. */
typedef struct {
    const char *text, *at;
    GHashTable *names;
    GArray *nodes;
    int depth;
    GError **error;
} Parser;

static bool parse_choice(Parser *parser);
static bool parse_operand(Parser *parser);

static uint16_t last(const Parser *parser)
{
    return (uint16_t)(parser->nodes->len - 1);
}

static bool add(Parser *parser, QnExprNode node)
{
    g_array_append_val(parser->nodes, node);
    return true;
}

static void skip_spaces(Parser *parser)
{
    while (g_ascii_isspace(*parser->at))
        parser->at++;
}

static bool accept(Parser *parser, char symbol)
{
    skip_spaces(parser);
    bool found = *parser->at == symbol;
    parser->at += found;
    return found;
}

static bool expected(const Parser *parser, const char *what)
{
    if (!*parser->at)
        return qn_fail(parser->error, QN_INVALID_JOB, "expected %s at the end of \"%s\"", what, parser->text);
    return qn_fail(parser->error, QN_INVALID_JOB, "expected %s at column %d of \"%s\"", what,
                   (int)(parser->at - parser->text) + 1, parser->text);
}

static bool expect(Parser *parser, char symbol)
{
    return accept(parser, symbol) || expected(parser, (char[]){'"', symbol, '"', '\0'});
}

/* Empty if there is none. The caller frees it. */
static char *read_word(Parser *parser)
{
    skip_spaces(parser);
    const char *start = parser->at;
    while (g_ascii_isalnum(*parser->at) || *parser->at == '_')
        parser->at++;
    return g_strndup(start, (size_t)(parser->at - start));
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const QnName *look_up(const Parser *parser, const char *word)
{
    const QnName *name = g_hash_table_lookup(parser->names, word);
    if (!name) {
        guint count;
        g_autofree const char **known = (const char **)g_hash_table_get_keys_as_array(parser->names, &count);
        qsort(known, count, sizeof *known, compare_texts);
        g_autofree char *hint = qn_suggest(word, known);
        qn_fail(parser->error, QN_INVALID_JOB, "no buffer, param or variable is named \"%s\"; %s", word,
                hint);
    }
    return name;
}

static const Function *find_function(const Parser *parser, const char *word)
{
    const char *known[G_N_ELEMENTS(functions) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (g_str_equal(word, functions[i].name))
            return &functions[i];
        known[i] = functions[i].name;
    }
    g_autofree char *hint = qn_suggest(word, known);
    qn_fail(parser->error, QN_INVALID_JOB, "there is no function \"%s\"; %s", word, hint);
    return NULL;
}

static bool parse_buffer(Parser *parser, uint16_t *slot)
{
    g_autofree char *word = read_word(parser);
    if (!*word)
        return expected(parser, "a buffer's name");
    const QnName *name = look_up(parser, word);
    if (!name)
        return false;
    *slot = name->slot;
    return name->is_buffer ||
           qn_fail(parser->error, QN_INVALID_JOB, "\"%s\" is a number, not a buffer", word);
}

static bool parse_call(Parser *parser, const Function *function)
{
    QnExprNode node = {.op = function->op};
    if (function->takes_buffer && !parse_buffer(parser, &node.slot))
        return false;
    for (int i = 0; i < function->n_numbers; i++) {
        if (((i || function->takes_buffer) && !expect(parser, ',')) || !parse_choice(parser))
            return false;
        node.operands[i] = last(parser);
    }
    add(parser, node);
    while ((node.op == QN_OP_MIN || node.op == QN_OP_MAX) && accept(parser, ',')) {
        node.operands[0] = last(parser);
        if (!parse_choice(parser))
            return false;
        node.operands[1] = last(parser);
        add(parser, node);
    }
    return expect(parser, ')');
}

static bool is_misspelt_constant(const char *word)
{
    return !g_ascii_strcasecmp(word, "nan") || !g_ascii_strcasecmp(word, "inf") ||
           !g_ascii_strcasecmp(word, "infinity");
}

static bool parse_word(Parser *parser)
{
    g_autofree char *word = read_word(parser);
    if (accept(parser, '(')) {
        const Function *function = find_function(parser, word);
        return function && parse_call(parser, function);
    }
    QnExprNode node = {.op = QN_OP_CONSTANT};
    const char *end =
        g_hash_table_contains(parser->names, word) ? NULL : qn_number_scan(word, &node.constant);
    if (end && !*end)
        return add(parser, node);

    if (!g_hash_table_contains(parser->names, word) && is_misspelt_constant(word))
        return qn_fail(parser->error, QN_INVALID_JOB, "in place of \"%s\", write \"NaN\" or \"Infinity\"",
                       word);
    const QnName *name = look_up(parser, word);
    if (!name)
        return false;
    if (!name->is_buffer)
        return add(parser, (QnExprNode){.op = QN_OP_VARIABLE, .slot = name->slot});
    if (!accept(parser, '['))
        return qn_fail(
            parser->error, QN_INVALID_JOB,
            "\"%1$s\" is a buffer where a number is needed; write len(%1$s), dim(%1$s, k) or %1$s[i], "
            "or for a pointer into it {\"buffer\": \"%1$s\", \"offset\": ...}",
            word);
    return parse_choice(parser) && expect(parser, ']') &&
           add(parser, (QnExprNode){.op = QN_OP_ELEMENT, .slot = name->slot, .operands = {last(parser)}});
}

static bool parse_complement(Parser *parser)
{
    if (!parse_operand(parser))
        return false;
    uint16_t operand = last(parser);
    add(parser, (QnExprNode){.op = QN_OP_CONSTANT, .constant = qn_number_from_integer(-1)});
    return add(parser, (QnExprNode){.op = QN_OP_BIT_XOR, .operands = {operand, last(parser)}});
}

static bool parse_primary(Parser *parser)
{
    if (accept(parser, '('))
        return parse_choice(parser) && expect(parser, ')');
    if (accept(parser, '+'))
        return parse_operand(parser);
    if (accept(parser, '~'))
        return parse_complement(parser);
    if (accept(parser, '!'))
        return parse_operand(parser) &&
               add(parser, (QnExprNode){.op = QN_OP_NOT, .operands = {last(parser)}});
    /* A sign is read with its digits, so that -0.0 is itself. */
    bool signed_literal = parser->at[0] == '-' && g_ascii_isdigit(parser->at[1]);
    if (!signed_literal && accept(parser, '-'))
        return parse_operand(parser) &&
               add(parser, (QnExprNode){.op = QN_OP_NEGATE, .operands = {last(parser)}});
    if (g_ascii_isalpha(*parser->at) || *parser->at == '_')
        return parse_word(parser);

    QnExprNode node = {.op = QN_OP_CONSTANT};
    const char *end = qn_number_scan(parser->at, &node.constant);
    if (!end)
        return expected(parser, g_ascii_isdigit(parser->at[signed_literal])
                                    ? "a number that a double can hold"
                                    : "a number, a name or \"(\"");
    parser->at = end;
    return add(parser, node);
}

static bool nested(Parser *parser, bool (*parse)(Parser *))
{
    if (++parser->depth > MAX_DEPTH)
        return qn_fail(parser->error, QN_INVALID_JOB, "an expression may nest %d deep at most", MAX_DEPTH);
    bool ok = parse(parser);
    parser->depth--;
    return ok;
}

static bool parse_operand(Parser *parser)
{
    return nested(parser, parse_primary);
}

static bool parse_binary(Parser *parser, int least_precedence)
{
    if (!parse_operand(parser))
        return false;
    for (;;) {
        skip_spaces(parser);
        size_t i = *parser->at ? 0 : G_N_ELEMENTS(operators);
        while (i < G_N_ELEMENTS(operators) && !g_str_has_prefix(parser->at, operators[i].symbol))
            i++;
        if (i == G_N_ELEMENTS(operators) || operators[i].precedence < least_precedence)
            return true;
        if (g_str_has_prefix(parser->at, "**"))
            return expected(parser, "pow(a, b) in place of a ** b");
        parser->at += strlen(operators[i].symbol);
        uint16_t left = last(parser);
        if (!parse_binary(parser, operators[i].precedence + 1))
            return false;
        add(parser, (QnExprNode){.op = operators[i].op, .operands = {left, last(parser)}});
    }
}

static bool parse_choice(Parser *parser)
{
    if (!parse_binary(parser, 1))
        return false;
    if (!accept(parser, '?'))
        return true;
    uint16_t condition = last(parser);
    if (!nested(parser, parse_choice) || !expect(parser, ':'))
        return false;
    uint16_t chosen = last(parser);
    return nested(parser, parse_choice) &&
           add(parser, (QnExprNode){.op = QN_OP_CHOOSE, .operands = {condition, chosen, last(parser)}});
}

bool qn_expr_parse(const char *text, GHashTable *names, QnArena *arena, QnExpr *expr, GError **error)
{
    if (strlen(text) > QN_MAX_EXPR_BYTES)
        return qn_fail(error, QN_INVALID_JOB, "an expression may have %d characters at most",
                       QN_MAX_EXPR_BYTES);
    g_autoptr(GArray) nodes = g_array_new(FALSE, FALSE, sizeof(QnExprNode));
    Parser parser = {text, text, names, nodes, 0, error};
    if (!parse_choice(&parser))
        return false;
    if (*parser.at)
        return expected(&parser, "an operator");
    *expr = (QnExpr){nodes->len, qn_arena_copy(arena, nodes->data, nodes->len * sizeof(QnExprNode))};
    return true;
}

QnExpr qn_expr_constant(QnNumber value, QnArena *arena)
{
    QnExpr expr = {1, qn_arena_array(arena, QnExprNode, 1)};
    expr.nodes->constant = value;
    return expr;
}
