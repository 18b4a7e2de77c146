#include "job/parser.h"

#include "job/resolve.h"
#include "job/split.h"

enum { DEFAULT_TIMEOUT_S = 600, DEFAULT_RETRIES = 3, MAX_RETRIES = 1000 };
#define MAX_TIMEOUT_S 2e6 /* in milliseconds it must fit an int */

bool qn_selector_parse(const json_t *json, QnArena *arena, QnSelector *selector, GError **error)
{
    QnParser *parser = &(QnParser){.arena = arena};
    *selector = (QnSelector){.kind = -1, .backend = -1, .emulated = -1};
    if (!json)
        return true;
    if (!qn_expect_keys(json, "a selector such as {\"kind\": \"gpu\"}",
                        QN_WORDS("kind", "backend", "node", "id", "name", "emulated"), error))
        return false;
    bool is_emulated = false;
    if (!qn_read_flag(json, "emulated", &is_emulated, error))
        return false;
    selector->emulated = qn_member(json, "emulated") ? is_emulated : -1;
    return qn_read_choice(json, "kind", qn_kind_names, &selector->kind, error) &&
           qn_read_choice(json, "backend", qn_backend_names, &selector->backend, error) &&
           qn_read_text(parser, json, "node", &selector->node, error) &&
           qn_read_text(parser, json, "id", &selector->id, error) &&
           qn_read_text(parser, json, "name", &selector->name, error);
}

static bool read_integer(const json_t *json, const char *key, int low, int high, int64_t *result,
                         GError **error)
{
    const json_t *value = qn_member(json, key);
    if (!value)
        return true;
    QnNumber number = qn_number_from_real(json_number_value(value));
    if (!json_is_number(value) || number.is_real || number.integer < low || number.integer > high)
        return qn_invalid(error, "expected a whole number from %d to %d", low, high) ||
               qn_fail_at_key(error, key);
    *result = (int64_t)number.integer;
    return true;
}

static bool parse_settings(QnParser *parser, const json_t *json, GError **error)
{
    QnJob *job = parser->job;
    const json_t *timeout = qn_member(json, "timeout_s");
    job->timeout_s = timeout ? json_number_value(timeout) : DEFAULT_TIMEOUT_S;
    job->retries = DEFAULT_RETRIES;
    if (job->timeout_s <= 0 || job->timeout_s > MAX_TIMEOUT_S)
        return qn_invalid(error, "expected a number of seconds above 0, up to %.0f", MAX_TIMEOUT_S) ||
               qn_fail_at(error, "/timeout_s");
    return qn_read_text(parser, json, "name", &job->name, error) &&
           read_integer(json, "priority", INT32_MIN, INT32_MAX, &job->priority, error) &&
           read_integer(json, "retries", 0, MAX_RETRIES, &job->retries, error) &&
           (qn_selector_parse(qn_member(json, "device"), parser->arena, &job->selector, error) ||
            qn_fail_at(error, "/device"));
}

static bool parse_job(QnParser *parser, const json_t *json, const QnJob *function, GError **error)
{
    if (!qn_expect_keys(json, "a job, which is an object",
                        QN_WORDS("name", "program", "host_program", "params", "buffers", "steps", "outputs",
                                 "save", "after", "verify", "function", "device", "priority", "timeout_s",
                                 "retries", "split"),
                        error) ||
        !parse_settings(parser, json, error) || !qn_check_after(parser, json, error))
        return false;

    const json_t *outputs = qn_member(json, "outputs");
    QnJob *job = parser->job;
    if (function) {
        job->program = function->program;
        job->host_program = function->host_program;
    } else if (!qn_parse_programs(parser, json, error)) {
        return false;
    }
    if (!qn_parse_names(parser, json, error) || !qn_parse_split(parser, json, error) ||
        !qn_parse_steps(parser, json, &job->steps, error))
        return false;
    qn_list_source_names(parser);
    if (outputs && !qn_parse_buffer_names(parser, outputs, &parser->job->outputs, error))
        return qn_fail_at(error, "/outputs");
    return qn_parse_saves(parser, json, error) && qn_settle_read_only(parser->job, error) &&
           qn_check_split(parser->job, error) && qn_parse_verify(parser, json, error) &&
           (job->program || job->host_program || outputs || qn_member(json, "steps") ||
            qn_member(json, "save") ||
            qn_invalid(error, "the job does nothing: it needs \"steps\", \"outputs\" or \"save\""));
}

QnJob *qn_job_parse(const json_t *json, const QnMaterials *materials, QnArena *arena, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(QnVariable));
    QnJob *job = qn_arena_array(arena, QnJob, 1);
    QnParser parser = {.arena = arena,
                       .job = job,
                       .uploads = &materials->uploads,
                       .references = &materials->references,
                       .is_function = materials->is_function,
                       .spool_folder = materials->spool_folder,
                       .names = names,
                       .variables = variables};
    if (!parse_job(&parser, json, materials->function, error)) {
        if (!job->lacks_steps)
            return NULL;
        g_clear_error(error);
        job->n_buffers = 0;
        return job;
    }
    job->n_variables = variables->len;
    job->variables = qn_arena_copy(arena, variables->data, variables->len * sizeof(QnVariable));
    if (qn_job_foresee(qn_job_first_part(job, arena), NULL, error))
        return job;
    if (error)
        (*error)->code = QN_INVALID_JOB;
    return NULL;
}
