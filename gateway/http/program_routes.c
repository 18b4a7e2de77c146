/* POST /programs */
#include "background.h"
#include "http/body.h"
#include "http/routes.h"
#include "jobs/inspection.h"
#include "jobs/json_text.h"
#include "suggest.h"
#include "web/starter.h"

typedef struct {
    QnRequest *request;
    QnUploads parts;
    QnSubmission submission; /* of one job */
    const QnArtifact *artifact;
    GString *answer;
    GError *error;
} Inquiry;

static void inquiry_clear(void *data)
{
    Inquiry *inquiry = data;
    qn_submission_clear(&inquiry->submission);
    g_clear_error(&inquiry->error);
}

static void put_parameter(GString *out, const QnParameter *parameter)
{
    static const char *const kinds[QN_N_PARAMETER_KINDS] = {[QN_PARAMETER_NUMBER] = "number",
                                                            [QN_PARAMETER_POINTER] = "pointer",
                                                            [QN_PARAMETER_VALUE] = "value",
                                                            [QN_PARAMETER_LOCAL] = "local",
                                                            [QN_PARAMETER_UNSUPPORTED] = "unsupported"};
    qn_json_put_text(out, "{\"name\":", parameter->name);
    qn_json_put_text(out, ",\"type\":", parameter->type);
    qn_json_put_word(out, ",\"kind\":", kinds[parameter->kind]);
    qn_json_put_text(out, ",\"dtype\":", parameter->dtype ? qn_dtypes[parameter->dtype].name : NULL);
    qn_json_put(out, ",\"const\":", json_boolean(parameter->is_const));
    qn_json_put_integer(out, ",\"size_bytes\":", parameter->size_bytes);
    g_string_append_c(out, '}');
}

static void put_kernel(GString *out, const QnProgram *program, const QnArtifact *artifact,
                       const QnSignature *signature)
{
    qn_json_put_text(out, "{\"name\":", signature->name);
    g_string_append(out, ",\"parameters\":[");
    for (uint32_t i = 0; i < signature->n_parameters; i++)
        put_parameter(g_string_append(out, i ? "," : ""), &signature->parameters[i]);
    g_string_append_c(out, ']');
    if (signature->unusable)
        qn_json_put_text(out, ",\"unusable\":", signature->unusable);
    json_t *job = qn_starter_job(program, artifact, signature);
    if (job)
        qn_json_put(out, ",\"job\":", job);
    g_string_append_c(out, '}');
}

/* Each kernel's starting job takes a search of the source, so a large program would hold up the main loop. */
static void describe(void *data)
{
    Inquiry *inquiry = data;
    const QnArtifact *artifact = inquiry->artifact;
    const QnRecord *record = inquiry->submission.records->pdata[0];
    GString *out = inquiry->answer = g_string_new(NULL);
    qn_json_put_word(out, "{\"language\":", qn_languages[record->job->program->language].name);
    qn_json_put_word(out, ",\"device\":", record->placement.device);
    qn_json_put(out, ",\"typed\":", json_boolean(!artifact->is_untyped));
    g_string_append(out, ",\"kernels\":[");
    for (uint32_t i = 0; i < artifact->n_signatures; i++)
        put_kernel(g_string_append(out, i ? "," : ""), record->job->program, artifact,
                   &artifact->signatures[i]);
    qn_json_put_text(out, "],\"log\":", artifact->log);
    g_string_append_c(out, '}');
}

static void reply(void *data)
{
    const Inquiry *inquiry = data;
    qn_reply_json_text(inquiry->request, MHD_HTTP_OK, inquiry->answer);
}

static void on_inspected(const QnArtifact *artifact, const GError *error, void *context)
{
    Inquiry *inquiry = context;
    QnHttp *http = inquiry->request->http;
    inquiry->artifact = artifact;
    if (error) {
        qn_reply_error(inquiry->request, error);
    } else if (http->is_stopping) {
        describe(inquiry);
        reply(inquiry);
    } else {
        qn_background_run(http->background, describe, reply, inquiry);
    }
}

static bool check_keys(json_t *json, GError **error)
{
    static const char *const known[] = {"program", "device", "kernels", NULL};
    const char *key;
    json_t *value;
    json_object_foreach (json, key, value) {
        if (g_strv_contains(known, key))
            continue;
        g_autofree char *hint = qn_suggest(key, known);
        return qn_fail(error, QN_INVALID_JOB, "unknown key \"%.64s\"; %s", key, hint) ||
               qn_fail_at_key(error, key);
    }
    return json_is_object(json_object_get(json, "program")) ||
           qn_fail(error, QN_INVALID_JOB,
                   "expected a body such as {\"program\": {\"main\": \"kernel.cl\"}}") ||
           (json_is_object(json) && qn_fail_at(error, "/program"));
}

static bool is_list_of_texts(const json_t *list)
{
    size_t n_texts = 0;
    while (json_is_string(json_array_get(list, n_texts)))
        n_texts++;
    return json_is_array(list) && n_texts == json_array_size(list);
}

/* A CUDA template is made by a step that names it, so the job is parsed again with such steps. */
static bool name_kernels(QnSubmission *submission, json_t *json, const json_t *names, GError **error)
{
    QnRecord *record = submission->records->pdata[0];
    if (!is_list_of_texts(names))
        return qn_fail(error, QN_INVALID_JOB, "expected a list such as [\"reduce<float, 256>\"]");
    if (record->job->program->language != QN_LANGUAGE_CUDA)
        return true;
    json_t *steps = json_array();
    for (size_t i = 0; i < json_array_size(names); i++)
        json_array_append_new(steps, json_pack("{sO si}", "kernel", json_array_get(names, i), "global", 1));
    json_object_set_new(json, "steps", steps);
    g_autoptr(GError) fault = NULL;
    const QnJob *job =
        qn_recipe_parse(&record->recipe, json, false, submission->files, record->arena, &fault);
    if (!job)
        return qn_fail(error, qn_error_code(fault), "%s", fault->message);
    qn_record_set_job(record, job);
    return true;
}

/* With those keys it refers to nothing that is stored, so no name needs the main loop. */
static void parse(void *data)
{
    Inquiry *inquiry = data;
    QnSubmission *submission = &inquiry->submission;
    if (!qn_submission_open(submission, inquiry->parts,
                            qn_store_files(inquiry->request->http->services.store), &inquiry->error))
        return;
    g_autoptr(json_t) json = json_incref(json_array_get(submission->jobs, 0));
    if (!check_keys(json, &inquiry->error))
        return;
    g_autoptr(json_t) names = json_incref(json_object_get(json, "kernels"));
    json_object_del(json, "kernels");
    qn_recipe_complete(&((QnRecord *)submission->records->pdata[0])->recipe, json, inquiry->parts, false);
    if (qn_submission_check(submission, &inquiry->error) && names && !json_is_null(names) &&
        !name_kernels(submission, json, names, &inquiry->error))
        qn_fail_at(&inquiry->error, "/kernels");
}

static void on_parsed(void *data)
{
    Inquiry *inquiry = data;
    const QnServices *services = &inquiry->request->http->services;
    qn_turnstile_leave(&inquiry->request->turn);
    if (inquiry->error)
        qn_reply_error(inquiry->request, inquiry->error);
    else
        qn_inspect(services->cluster, qn_jobs_dispatch(services->jobs), inquiry->submission.records->pdata[0],
                   &inquiry->request->has_hung_up, on_inspected, inquiry);
}

void qn_handle_program(QnRequest *request)
{
    Inquiry *inquiry =
        qn_arena_own(request->arena, qn_arena_array(request->arena, Inquiry, 1), inquiry_clear);
    *inquiry = (Inquiry){.request = request, .submission.is_function = true};
    if (qn_body_finish(request->body, &inquiry->parts, &inquiry->error))
        qn_background_run(request->http->background, parse, on_parsed, inquiry);
    else
        qn_reply_error(request, inquiry->error);
}
