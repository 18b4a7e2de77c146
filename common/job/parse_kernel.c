/* Kernel and host steps: their launch sizes and their arguments. */
#include "job/parser.h"

static bool parse_args(QnParser *parser, const json_t *json, uint32_t depth, QnArg **args, uint32_t *count,
                       GError **error);

static bool unknown_form(const char *key, GError **error)
{
    const char *known[QN_N_DTYPES + 4] = {"buffer", "local_bytes", "struct", "value_of"};
    for (int i = QN_BOOL; i < QN_N_DTYPES; i++)
        known[4 + i - QN_BOOL] = qn_dtypes[i].name;
    return qn_unknown("kind of argument", key, known, error);
}

/* An argument written {key: value}. */
static bool parse_form(QnParser *parser, const char *key, const json_t *value, uint32_t depth, QnArg *arg,
                       GError **error)
{
    if (g_str_equal(key, "local_bytes")) {
        arg->kind = QN_ARG_LOCAL;
        return qn_parse_expr(parser, value, &arg->value.real, error);
    }
    if (g_str_equal(key, "value_of")) {
        arg->kind = QN_ARG_VALUE_OF;
        return qn_parse_buffer_name(parser, value, &arg->buffer, error);
    }
    if (g_str_equal(key, "struct")) {
        arg->kind = QN_ARG_STRUCT;
        if (depth == QN_MAX_NESTING)
            return qn_invalid(error, "structs may nest %d deep at most", QN_MAX_NESTING);
        return parse_args(parser, value, depth + 1, &arg->fields, &arg->n_fields, error) &&
               (arg->n_fields > 0 || qn_invalid(error, "a struct needs at least one field"));
    }
    arg->dtype = qn_dtype_named(key);
    return arg->dtype ? qn_parse_value(parser, value, &arg->value, error) : unknown_form(key, error);
}

static bool parse_object(QnParser *parser, const json_t *json, uint32_t depth, QnArg *arg, GError **error)
{
    if (json_object_get(json, "buffer")) {
        arg->kind = QN_ARG_BUFFER;
        return qn_expect_keys(json, "an argument", QN_WORDS("buffer", "offset"), error) &&
               (qn_parse_buffer_name(parser, json_object_get(json, "buffer"), &arg->buffer, error) ||
                qn_fail_at(error, "/buffer")) &&
               qn_read_expr(parser, json, "offset", &arg->value.real, error);
    }
    if (json_object_size(json) != 1)
        return qn_invalid(error,
                          "an argument written as an object has one key, such as {\"int32\": 3}, or is "
                          "{\"buffer\": ..., \"offset\": ...}");
    const char *key = json_object_iter_key(json_object_iter((json_t *)json));
    return parse_form(parser, key, json_object_get(json, key), depth, arg, error) ||
           qn_fail_at_key(error, key);
}

static bool parse_arg(QnParser *parser, const json_t *json, uint32_t depth, QnArg *arg, GError **error)
{
    const QnName *name =
        json_is_string(json) ? g_hash_table_lookup(parser->names, json_string_value(json)) : NULL;
    if (json_is_array(json) && json_array_size(json) != 2)
        return qn_invalid(
            error, "a list is no argument, unless it is a complex [re, im]; put the values in a buffer, "
                   "and pass its name, or {\"value_of\": name} for a vector");
    if (json_is_null(json)) {
        arg->kind = QN_ARG_NULL;
        return qn_count_terms(parser, 1, error);
    }
    if (name && name->is_buffer)
        arg->kind = QN_ARG_BUFFER;
    else if (json_is_object(json) ? !parse_object(parser, json, depth, arg, error)
                                  : !qn_parse_value(parser, json, &arg->value, error))
        return false;
    if (name && name->is_buffer)
        return qn_parse_buffer_name(parser, json, &arg->buffer, error);

    if (depth > 0 && arg->kind == QN_ARG_NUMBER && !arg->dtype)
        return qn_invalid(error, "a number in a struct needs its type, as in {\"int32\": 3}");
    if (depth > 0 && (arg->kind == QN_ARG_LOCAL || arg->kind == QN_ARG_VALUE_OF))
        return qn_invalid(error, "a struct holds typed numbers, pointers and other structs");
    return true;
}

static bool parse_args(QnParser *parser, const json_t *json, uint32_t depth, QnArg **args, uint32_t *count,
                       GError **error)
{
    if (!qn_expect(json, JSON_ARRAY, "a list", error))
        return false;
    if (json_array_size(json) > QN_MAX_ARGS)
        return qn_invalid(error, "a list of arguments or fields may have %d at most", QN_MAX_ARGS);
    *count = (uint32_t)json_array_size(json);
    *args = qn_arena_array(parser->arena, QnArg, *count);
    for (uint32_t i = 0; i < *count; i++)
        if (!parse_arg(parser, json_array_get(json, i), depth, &(*args)[i], error))
            return qn_fail_at(error, "/%u", i);
    return true;
}

static bool read_sizes(QnParser *parser, const json_t *json, const char *key, QnExpr sizes[3],
                       uint32_t *count, GError **error)
{
    const json_t *value = qn_member(json, key);
    return !value || qn_parse_exprs(parser, value, 3, sizes, count, error) || qn_fail_at_key(error, key);
}

/* As in CUDA, the shorter of grid and block goes on with ones. */
static bool parse_blocks(QnParser *parser, const json_t *json, QnKernelStep *step, GError **error)
{
    uint32_t n_grid = 0, n_block = 0;
    if (!read_sizes(parser, json, "grid", step->size, &n_grid, error) ||
        !read_sizes(parser, json, "block", step->group, &n_block, error))
        return false;
    if (!n_grid || !n_block)
        return qn_invalid(error, "\"grid\" and \"block\" go together") ||
               qn_fail_at_key(error, n_grid ? "block" : "grid");
    step->in_blocks = true;
    step->n_dims = MAX(n_grid, n_block);
    for (uint32_t i = MIN(n_grid, n_block); i < step->n_dims; i++)
        (n_grid < n_block ? step->size : step->group)[i] =
            qn_expr_constant(qn_number_from_integer(1), parser->arena);
    return true;
}

static bool read_like_global(QnParser *parser, const json_t *json, const char *key, QnExpr sizes[3],
                             uint32_t n_dims, GError **error)
{
    uint32_t count = n_dims;
    if (!read_sizes(parser, json, key, sizes, &count, error))
        return false;
    return count == n_dims ||
           qn_invalid(error, "\"%s\" has %u dimensions, and the launch has %u", key, count, n_dims) ||
           qn_fail_at_key(error, key);
}

static bool parse_grid(QnParser *parser, const json_t *json, QnKernelStep *step, GError **error)
{
    bool in_blocks = qn_member(json, "grid") || qn_member(json, "block");
    if (in_blocks && (qn_member(json, "global") || qn_member(json, "local")))
        return qn_invalid(error, "give \"global\" and \"local\", or \"grid\" and \"block\", but not both");
    if (!in_blocks && !qn_member(json, "global"))
        return qn_invalid(error, "the launch needs its size: \"global\", or \"grid\" and \"block\"") ||
               qn_fail_at(error, "/global");
    if (qn_member(json, "offset") && parser->job->program->language == QN_LANGUAGE_CUDA)
        return qn_invalid(error, "a CUDA launch has no \"offset\"; pass it as an argument") ||
               qn_fail_at(error, "/offset");
    bool ok = in_blocks ? parse_blocks(parser, json, step, error)
                        : read_sizes(parser, json, "global", step->size, &step->n_dims, error) &&
                              read_like_global(parser, json, "local", step->group, step->n_dims, error);
    return ok && read_like_global(parser, json, "offset", step->offset, step->n_dims, error) &&
           qn_read_expr(parser, json, "shared_bytes", &step->shared_bytes, error);
}

/* As ispcrt launches a kernel: through its entry point, with a pointer and the number of tasks each way. */
static bool parse_tasks(QnParser *parser, const json_t *json, QnKernelStep *step, GError **error)
{
    if (!read_sizes(parser, json, "grid", step->size, &step->n_dims, error))
        return false;
    for (uint32_t i = 0; i < step->n_dims; i++)
        step->group[i] = qn_expr_constant(qn_number_from_integer(1), parser->arena);
    step->in_blocks = step->has_tasks = true;
    step->name = qn_arena_printf(parser->arena, "%s_cpu_entry_point", step->name);
    if (step->n_args == 0) {
        step->args = qn_arena_copy(parser->arena, &(QnArg){.kind = QN_ARG_NULL}, sizeof(QnArg));
        step->n_args = 1;
    }
    QnArgKind kind = step->args->kind;
    return (step->n_args == 1 && (kind == QN_ARG_STRUCT || kind == QN_ARG_BUFFER || kind == QN_ARG_NULL)) ||
           qn_invalid(error,
                      "with \"grid\" the tasks get one pointer; put the arguments in {\"struct\": [...]}") ||
           qn_fail_at(error, "/args");
}

static bool parse_call(QnParser *parser, const json_t *json, QnKernelStep *step, GError **error)
{
    QnLanguage language = parser->job->program->language;
    const char *key;
    const json_t *value;
    qn_json_each (json, key, value)
        if (!g_strv_contains(QN_WORDS("kernel", "args", "grid"), key))
            return qn_invalid(error,
                              "a function in %s is called once, with no \"%s\"; pass its sizes as arguments",
                              qn_languages[language].name, key) ||
                   qn_fail_at_key(error, key);
    if (qn_member(json, "grid"))
        return parse_tasks(parser, json, step, error);
    for (uint32_t i = 0; i < step->n_args && language == QN_LANGUAGE_NATIVE; i++)
        if (step->args[i].kind == QN_ARG_NUMBER && !step->args[i].dtype)
            return qn_invalid(error, "a native program has no signatures, so a number needs its type, as in "
                                     "{\"int32\": 3}") ||
                   qn_fail_at(error, "/args/%u", i);
    return true;
}

static bool read_args(QnParser *parser, const json_t *json, QnKernelStep *step, GError **error)
{
    const json_t *args = qn_member(json, "args");
    return !args || parse_args(parser, args, 0, &step->args, &step->n_args, error) ||
           qn_fail_at(error, "/args");
}

bool qn_parse_kernel_step(QnParser *parser, const json_t *json, QnStep *step, GError **error)
{
    if (!parser->job->program)
        return qn_invalid(error, "a kernel step needs the job to have a \"program\"") ||
               qn_fail_at(error, "/kernel");
    return read_args(parser, json, &step->kernel, error) &&
           qn_read_source_name(parser, json, "kernel", &step->kernel.name, error) &&
           (qn_languages[parser->job->program->language].has_grid ? parse_grid : parse_call)(
               parser, json, &step->kernel, error);
}

bool qn_parse_host_step(QnParser *parser, const json_t *json, QnStep *step, GError **error)
{
    if (!parser->job->host_program)
        return qn_invalid(error, "a host step needs the job to have a \"host_program\"") ||
               qn_fail_at(error, "/host");
    return read_args(parser, json, &step->kernel, error) &&
           qn_read_text(parser, json, "host", &step->kernel.name, error);
}
