#include "job_file.h"

#include "sources.h"
#include "splice.h"
#include "suggest.h"

#include <errno.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* An option of the form NAME=VALUE, where NAME is a key of one section of the job. */
typedef struct {
    const char *usage, *section, *noun;
    bool (*apply)(QnJobFile *job, const char *name, const char *value, GError **error);
} Override;

static bool check_readable(const char *path, GError **error)
{
    /* Not by opening it: a named pipe can be read only once. */
    int number = access(path, R_OK) != 0 ? errno : g_file_test(path, G_FILE_TEST_IS_DIR) ? EISDIR : 0;
    QnCode code = number == ENOENT ? QN_NOT_FOUND : QN_BAD_REQUEST;
    return number == 0 || qn_fail(error, code, "cannot read %s: %s", path, g_strerror(number));
}

static bool parse(QnJobFile *job, const char *path, GError **error)
{
    g_autofree char *contents = NULL;
    gsize size_bytes;
    if (!check_readable(path, error) || !g_file_get_contents(path, &contents, &size_bytes, error))
        return false;
    size_t mark_bytes = g_str_has_prefix(contents, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    g_string_append_len(job->text, contents + mark_bytes, (gssize)(size_bytes - mark_bytes));

    json_error_t mistake;
    size_t flags = JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    job->json = json_loadb(job->text->str, job->text->len, flags, &mistake);
    if (!job->json)
        return qn_fail(error, QN_BAD_JSON, "%s:%d:%d: %s", path, mistake.line, mistake.column, mistake.text);
    return json_is_object(job->json) ||
           qn_fail(error, QN_INVALID_JOB, "%s holds an array; a job file holds one job, an object", path);
}

static bool set_param(QnJobFile *job, const char *name, const char *value, GError **error)
{
    /* What is not a number in JSON is an expression. */
    json_auto_t *literal = json_loads(value, JSON_DECODE_ANY, NULL);
    json_auto_t *expression = json_string(value);
    if (!expression)
        return qn_fail(error, QN_BAD_REQUEST, "the value for the param \"%s\" is not UTF-8", name);
    g_autofree char *quoted = json_dumps(expression, JSON_ENCODE_ANY);
    if (!json_is_object(json_object_get(job->json, "params"))) {
        json_object_set_new(job->json, "params", json_object());
        qn_splice(job->text, (const char *[]){"params", NULL}, "{}");
    }
    qn_splice(job->text, (const char *[]){"params", name, NULL}, json_is_number(literal) ? value : quoted);
    return true;
}

static bool set_input(QnJobFile *job, const char *name, const char *path, GError **error)
{
    static const char *const source_keys[] = {"data",      "base64", "fill",   "random", "dataset",
                                              "read_only", "job",    "output", "url"};
    if (!check_readable(path, error))
        return false;
    json_t *buffer = json_object_get(json_object_get(job->json, "buffers"), name);
    for (size_t i = 0; i < G_N_ELEMENTS(source_keys); i++)
        if (json_object_del(buffer, source_keys[i]) == 0)
            qn_splice(job->text, (const char *[]){"buffers", name, source_keys[i], NULL}, NULL);
    g_hash_table_insert(job->parts, g_strdup(name), g_strdup(path));
    return true;
}

static bool fail_as_unknown(const Override *override, json_t *section, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (void *each = json_object_iter(section); each; each = json_object_iter_next(section, each))
        g_ptr_array_add(names, (char *)json_object_iter_key(each));
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = qn_suggest(name, (const char *const *)names->pdata);
    return qn_fail(error, QN_BAD_REQUEST, "the job has no %s \"%s\"; %s", override->noun, name, hint);
}

static bool apply_each(QnJobFile *job, const Override *override, char **assignments, GError **error)
{
    json_t *section = json_object_get(job->json, override->section);
    for (; assignments && *assignments; assignments++) {
        g_auto(GStrv) sides = g_strsplit(*assignments, "=", 2);
        if (g_strv_length(sides) != 2 || !*sides[1])
            return qn_fail(error, QN_BAD_REQUEST, "expected %s, not \"%s\"", override->usage, *assignments);
        /* A call's names are its function's, which the service knows. */
        if (!json_object_get(section, sides[0]) &&
            !(json_object_get(job->json, "function") && g_utf8_validate(sides[0], -1, NULL)))
            return fail_as_unknown(override, section, sides[0], error);
        if (!override->apply(job, sides[0], sides[1], error))
            return false;
    }
    return true;
}

QnJobFile *qn_job_file_load(const char *path, const QnArguments *arguments, GError **error)
{
    static const Override param = {"-p NAME=VALUE", "params", "param", set_param};
    static const Override input = {"-i BUFFER=FILE", "buffers", "buffer", set_input};
    g_autoptr(QnJobFile) job = g_new0(QnJobFile, 1);
    job->text = g_string_new(NULL);
    job->parts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *folder = g_path_get_dirname(path);
    if (!parse(job, path, error) || !apply_each(job, &param, arguments->params, error) ||
        !apply_each(job, &input, arguments->inputs, error) ||
        !qn_sources_gather(job->json, folder, arguments->files, job->parts, error))
        return NULL;
    return g_steal_pointer(&job);
}

void qn_job_file_free(QnJobFile *job)
{
    g_string_free(job->text, TRUE);
    json_decref(job->json);
    g_hash_table_unref(job->parts);
    g_free(job);
}
