#include "web/starter.h"

enum { GROUP_ITEMS = 256, UNKNOWN_ELEMENT_BYTES = 16, MAX_NAME_BYTES = 100 };

/* By the number of axes, less one. Each n is a multiple of its group's sizes. */
static const struct {
    int n, group[3];
} layouts[] = {{1024, {GROUP_ITEMS}}, {256, {16, 16}}, {32, {8, 8, 4}}};

/* What the names of parameters suggest, in any case. */
static const char *const axis_names[] = {"^(w|nx)$|width|cols|columns", "^(h|ny)$|height|rows", "^nz$|depth"};
static const char size_names[] =
    "^([nm]|[whl]|n[xyz])$|^n_|^num|size|count|len|width|height|depth|rows|col|elem";
static const char matrix_names[] = "^(k|ld.?)$|stride|pitch";
static const char rounds_names[] = "iter|steps|rounds|limit";
static const char origin_names[] = "offset|first|start|begin";
static const char increment_names[] = "^(d[txyz]|eps.*)$|rate|step|pitch";
static const char result_names[] = "out|res|dst|dest|sum|total|hist|bins|count";

typedef struct {
    QnLanguage language;
    int n_launch_axes, n_array_axes;
    bool needs_group; /* it checks its bounds or shares memory, so the launch is of whole groups */
    json_t *params, *buffers, *outputs;
} Starter;

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* From the kernel's name to its last brace, or "" if that is not found, as when a macro makes it. */
static char *find_body(const QnProgram *program, const char *kernel)
{
    g_autofree char *plain = g_strndup(kernel, strcspn(kernel, "<("));
    g_autofree char *name = g_regex_escape_string(strrchr(plain, ':') ? strrchr(plain, ':') + 1 : plain, -1);
    g_autofree char *pattern = g_strdup_printf("\\b%s\\s*\\([^;{]{0,4096}\\{", name);
    g_autoptr(GRegex) head = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    for (const QnFile *file = program->files; head && file < program->files + program->n_files; file++) {
        const char *text = file->content.data;
        g_autoptr(GMatchInfo) match = NULL;
        int start, end;
        if (!text || !g_regex_match_full(head, text, (gssize)file->content.size, 0, 0, &match, NULL))
            continue;
        g_match_info_fetch_pos(match, 0, &start, &end);
        for (int depth = 1; depth > 0 && (size_t)end < file->content.size; end++)
            depth += (text[end] == '{') - (text[end] == '}');
        return g_strndup(text + start, (size_t)(end - start));
    }
    return g_strdup("");
}

static int count_launch_axes(const char *body)
{
    static const char *const signs[] = {"_id\\s*\\(\\s*1\\s*\\)|Idx\\.y", "_id\\s*\\(\\s*2\\s*\\)|Idx\\.z"};
    return matches(signs[1], body) ? 3 : matches(signs[0], body) ? 2 : 1;
}

static bool is_integer(const QnParameter *parameter)
{
    return parameter->kind == QN_PARAMETER_NUMBER && !qn_dtype_is_float(parameter->dtype);
}

static int count_named_axes(const QnSignature *kernel)
{
    int count = 0;
    for (size_t axis = 0; axis < G_N_ELEMENTS(axis_names); axis++) {
        bool is_named = false;
        for (uint32_t i = 0; i < kernel->n_parameters; i++)
            is_named |=
                is_integer(&kernel->parameters[i]) && matches(axis_names[axis], kernel->parameters[i].name);
        count += is_named;
    }
    return count;
}

/* The parameter's own name, unless that is missing, taken, or not one that a job allows. */
static char *free_name(const Starter *starter, const QnParameter *parameter)
{
    bool is_allowed = matches("^(?!NaN$|Infinity$)[a-z_][a-z0-9_]*$", parameter->name) &&
                      strlen(parameter->name) <= MAX_NAME_BYTES;
    const char *stem = is_allowed ? parameter->name : "arg";
    char *name = g_strdup(stem);
    for (int i = 2; json_object_get(starter->params, name) || json_object_get(starter->buffers, name); i++) {
        g_free(name);
        name = g_strdup_printf("%s%d", stem, i);
    }
    return name;
}

static json_t *declare(const Starter *starter, json_t *section, const QnParameter *parameter, json_t *value)
{
    g_autofree char *name = free_name(starter, parameter);
    json_object_set_new(section, name, value);
    return json_string(name);
}

static json_t *number_argument(Starter *starter, const QnParameter *parameter)
{
    const char *name = parameter->name;
    json_t *value;
    if (!is_integer(parameter)) {
        value = matches(increment_names, name) ? json_real(0.01) : json_integer(1);
    } else if (parameter->dtype == QN_BOOL || matches(origin_names, name)) {
        value = json_integer(0);
    } else if (matches(rounds_names, name)) {
        value = json_integer(100);
    } else if (qn_dtypes[parameter->dtype].size_bytes > 1 &&
               (matches(size_names, name) || (starter->n_array_axes > 1 && matches(matrix_names, name)))) {
        starter->needs_group = true;
        return json_string("n");
    } else {
        value = json_integer(1);
    }
    return declare(starter, starter->params, parameter, value);
}

/* The dtype that all of a struct's or vector's fields share, if they fill it. */
static QnDtype uniform_dtype(const QnParameter *parameter)
{
    QnDtype dtype = parameter->n_fields ? parameter->fields[0].dtype : QN_NO_DTYPE;
    for (uint32_t i = 1; i < parameter->n_fields; i++)
        if (parameter->fields[i].dtype != dtype)
            return QN_NO_DTYPE;
    return dtype && parameter->size_bytes % qn_dtypes[dtype].size_bytes == 0 ? dtype : QN_NO_DTYPE;
}

/* What a pointer points to, or a value holds, as `*count` elements. Where nothing better fits, bytes. */
static QnDtype element_dtype(const Starter *starter, const QnParameter *parameter, uint32_t *count)
{
    if (parameter->dtype && parameter->kind != QN_PARAMETER_VALUE) {
        g_autoptr(GRegex) vector =
            g_regex_new("(?:char|short|int|long|half|float|double)([2348]|16)\\b", G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        bool is_vector =
            qn_languages[starter->language].has_grid && g_regex_match(vector, parameter->type, 0, &match);
        g_autofree char *lanes = is_vector ? g_match_info_fetch(match, 1) : g_strdup("1");
        *count = (uint32_t)g_ascii_strtoull(lanes, NULL, 10);
        *count += *count == 3 && starter->language == QN_LANGUAGE_OPENCL;
        return parameter->dtype;
    }
    QnDtype dtype = parameter->n_fields ? uniform_dtype(parameter) : parameter->dtype;
    dtype = dtype ? dtype : QN_UINT8;
    *count =
        (parameter->size_bytes ? parameter->size_bytes : UNKNOWN_ELEMENT_BYTES) / qn_dtypes[dtype].size_bytes;
    return dtype;
}

static json_t *pointer_argument(Starter *starter, const QnParameter *parameter)
{
    uint32_t lanes;
    QnDtype dtype = element_dtype(starter, parameter, &lanes);
    json_t *shape = json_array();
    for (int axis = 0; axis < starter->n_array_axes; axis++)
        json_array_append_new(shape, json_string("n"));
    if (lanes > 1)
        json_array_append_new(shape, json_integer(lanes));
    json_t *buffer = json_pack("{ss so}", "dtype", qn_dtypes[dtype].name, "shape", shape);

    bool is_opaque = !parameter->dtype && !uniform_dtype(parameter);
    if (!is_opaque && (parameter->is_const || !matches(result_names, parameter->name))) {
        /* Integers stay below n, since they may be indices. */
        bool may_index = !qn_dtype_is_float(dtype) && qn_dtypes[dtype].size_bytes > 1;
        json_object_set_new(buffer, "random",
                            json_pack("{si ss*}", "seed", (int)json_object_size(starter->buffers) + 1, "high",
                                      may_index ? "n" : NULL));
    }
    json_t *name = declare(starter, starter->buffers, parameter, buffer);
    if (!parameter->is_const)
        json_array_append(starter->outputs, name);
    return name;
}

static json_t *value_argument(Starter *starter, const QnParameter *parameter)
{
    uint32_t count;
    QnDtype dtype = element_dtype(starter, parameter, &count);
    json_t *buffer = json_pack("{ss s[i] si}", "dtype", qn_dtypes[dtype].name, "shape", (int)count, "fill",
                               dtype != QN_UINT8);
    return json_pack("{so}", "value_of", declare(starter, starter->buffers, parameter, buffer));
}

static json_t *local_argument(Starter *starter, const QnParameter *parameter)
{
    uint32_t lanes;
    QnDtype dtype = element_dtype(starter, parameter, &lanes);
    starter->needs_group = true;
    return json_pack("{sI}", "local_bytes", (json_int_t)(qn_dtypes[dtype].size_bytes * lanes * GROUP_ITEMS));
}

static void add_launch(const Starter *starter, json_t *step, const char *body)
{
    bool is_cuda = starter->language == QN_LANGUAGE_CUDA;
    bool has_group = is_cuda || starter->needs_group || matches("barrier", body);
    json_t *whole = json_array(), *group = json_array();
    for (int axis = 0; axis < starter->n_launch_axes; axis++) {
        int size = layouts[starter->n_launch_axes - 1].group[axis];
        /* The arrays may have more axes than the launch, and so a smaller n. */
        size = MIN(size, layouts[starter->n_array_axes - 1].n);
        json_array_append_new(whole, has_group
                                         ? json_sprintf("%s(n, %d)", is_cuda ? "ceil_div" : "round_up", size)
                                         : json_string("n"));
        json_array_append_new(group, json_integer(size));
    }
    json_object_set_new(step, is_cuda ? "grid" : "global", whole);
    if (has_group)
        json_object_set(step, is_cuda ? "block" : "local", group);
    json_decref(group);
    if (is_cuda && matches("extern\\s+__shared__", body))
        json_object_set_new(step, "shared_bytes",
                            json_integer((json_int_t)UNKNOWN_ELEMENT_BYTES * GROUP_ITEMS));
}

static json_t *(*const argument_makers[QN_N_PARAMETER_KINDS])(Starter *, const QnParameter *) = {
    [QN_PARAMETER_NUMBER] = number_argument,
    [QN_PARAMETER_POINTER] = pointer_argument,
    [QN_PARAMETER_VALUE] = value_argument,
    [QN_PARAMETER_LOCAL] = local_argument,
};

json_t *qn_starter_job(const QnProgram *program, const QnArtifact *artifact, const QnSignature *kernel)
{
    /* An entry point takes its struct through a pointer that has no type. */
    if (artifact->is_untyped || kernel->unusable || g_str_has_suffix(kernel->name, "_cpu_entry_point"))
        return NULL;
    for (uint32_t i = 0; i < kernel->n_parameters; i++)
        if (!argument_makers[kernel->parameters[i].kind])
            return NULL;

    bool has_grid = qn_languages[program->language].has_grid;
    g_autofree char *body = has_grid ? find_body(program, kernel->name) : g_strdup("");
    int n_launch_axes = count_launch_axes(body), n_named_axes = count_named_axes(kernel);
    Starter starter = {.language = program->language,
                       .n_launch_axes = n_launch_axes,
                       .n_array_axes = MAX(n_launch_axes, n_named_axes),
                       .buffers = json_object(),
                       .outputs = json_array()};
    starter.params = json_pack("{si}", "n", layouts[starter.n_array_axes - 1].n);
    json_t *args = json_array();
    for (const QnParameter *each = kernel->parameters; each < kernel->parameters + kernel->n_parameters;
         each++)
        json_array_append_new(args, argument_makers[each->kind](&starter, each));
    json_t *step = json_pack("{ss}", "kernel", kernel->name);
    if (has_grid)
        add_launch(&starter, step, body);
    json_object_set_new(step, "args", args);
    return json_pack("{ss so so s[o] so}", "name", kernel->name, "params", starter.params, "buffers",
                     starter.buffers, "steps", step, "outputs", starter.outputs);
}
