/* Storing, listing, describing and deleting functions. */
#include "array/checksum.h"
#include "background.h"
#include "http/body.h"
#include "http/routes.h"
#include "jobs/dry_run.h"
#include "jobs/json_text.h"

typedef struct {
    QnRequest *request;
    QnUploads parts;
    QnSubmission submission;
    QnArray packed;
    uint64_t checksum;
    QnVersion *version;
    unsigned status;
    GError *error;
} Definition;

static void definition_clear(void *data)
{
    Definition *definition = data;
    qn_submission_clear(&definition->submission);
    g_clear_pointer(&definition->version, qn_version_release);
    g_clear_error(&definition->error);
}

static json_t *inputs_json(const QnFunction *function)
{
    json_t *inputs = json_object(), *buffer;
    const char *name;
    json_object_foreach (json_object_get(function->json, "buffers"), name, buffer)
        if (json_is_true(json_object_get(buffer, "input")))
            json_object_set_new(inputs, name,
                                json_pack("{sO sO*}", "dtype", json_object_get(buffer, "dtype"), "shape",
                                          json_object_get(buffer, "shape")));
    return inputs;
}

static json_t *member_or(const QnFunction *function, const char *key, json_t *(*empty)(void))
{
    json_t *member = json_object_get(function->json, key);
    return member && !json_is_null(member) ? json_incref(member) : empty();
}

/* One that cannot be read is still listed, with its error. */
static void append_function(GString *out, const QnServices *services, QnVersion *version, bool with_job)
{
    g_autoptr(GError) error = NULL;
    const QnFunction *function = qn_function_of(version, qn_store_files(services->store), &error);
    qn_json_put_word(out, "{\"name\":", version->name);
    qn_json_put_integer(out, ",\"version\":", version->id);
    qn_json_put_time(out, ",\"created_at\":", version->id);
    qn_json_put(
        out, ",\"error\":", error ? qn_json_error(qn_error_code(error), error->message, NULL) : json_null());
    if (function) {
        qn_json_put(out, ",\"inputs\":", inputs_json(function));
        qn_json_put(out, ",\"params\":", member_or(function, "params", json_object));
        qn_json_put(out, ",\"outputs\":", member_or(function, "outputs", json_array));
    }
    if (function && with_job) {
        json_t *names = json_array();
        for (uint32_t i = 0; i < function->parts.count; i++)
            json_array_append_new(names, json_string(function->parts.items[i].name));
        qn_json_put(out, ",\"parts\":", names);
        qn_json_put(out, ",\"job\":", json_incref((json_t *)function->json));
    }
    g_string_append_c(out, '}');
}

static void reply_function(QnRequest *request, unsigned status, QnVersion *version)
{
    GString *text = g_string_new("");
    append_function(text, &request->http->services, version, true);
    qn_reply_json_text(request, status, text);
}

static void on_synced(const GError *error, void *context)
{
    Definition *definition = context;
    if (error)
        qn_reply_error(definition->request, error);
    else
        reply_function(definition->request, definition->status, definition->version);
}

/* With no node up to compile it, its mistakes show when it is called. */
static void on_compiled(const char *answer G_GNUC_UNUSED, const GError *error, void *context)
{
    Definition *definition = context;
    QnRequest *request = definition->request;
    const QnServices *services = &request->http->services;
    if (error && qn_error_code(error) != QN_UNAVAILABLE && qn_error_code(error) != QN_NODE_LOST) {
        qn_reply_error(request, error);
        return;
    }
    const char *name = request->segments[0];
    definition->status = qn_catalog_find_as(services->catalog, QN_VERSION_FUNCTION, name, NULL)
                             ? MHD_HTTP_OK
                             : MHD_HTTP_CREATED;
    definition->version = qn_catalog_add(services->catalog, QN_VERSION_FUNCTION, name, &definition->packed,
                                         definition->checksum, &definition->error);
    if (definition->version)
        qn_store_sync(services->store, on_synced, definition);
    else
        qn_reply_error(request, definition->error);
}

static void check(void *data)
{
    Definition *definition = data;
    QnSubmission *submission = &definition->submission;
    g_autoptr(json_t) json = json_incref(json_array_get(submission->jobs, 0));
    QnUploads inputs = ((const QnRecord *)submission->records->pdata[0])->recipe.inputs;
    if (qn_submission_check(submission, &definition->error) &&
        qn_function_pack(json, (QnUploads){inputs.count - 1, inputs.items + 1}, submission->files,
                         definition->request->arena, &definition->packed, &definition->error))
        qn_extent_checksum(&definition->packed.bytes, &definition->checksum, &definition->error);
}

static void on_checked(void *data)
{
    Definition *definition = data;
    const QnServices *services = &definition->request->http->services;
    qn_turnstile_leave(&definition->request->turn);
    if (definition->error)
        qn_reply_error(definition->request, definition->error);
    else if (((const QnRecord *)definition->submission.records->pdata[0])->job->lacks_steps)
        on_compiled(NULL, NULL, definition);
    else
        qn_dry_run(services->cluster, qn_jobs_dispatch(services->jobs), &definition->submission, on_compiled,
                   definition);
}

static void open_definition(void *data)
{
    Definition *definition = data;
    qn_submission_open(&definition->submission, definition->parts,
                       qn_store_files(definition->request->http->services.store), &definition->error);
}

static void on_opened(void *data)
{
    Definition *definition = data;
    QnHttp *http = definition->request->http;
    if (!definition->error && http->is_stopping)
        qn_fail(&definition->error, QN_UNAVAILABLE, "the gateway is stopping");
    if (definition->error || !qn_resolver_resolve(qn_jobs_resolver(http->services.jobs),
                                                  &definition->submission, &definition->error))
        qn_reply_error(definition->request, definition->error);
    else
        qn_background_run(http->background, check, on_checked, definition);
}

void qn_handle_put_function(QnRequest *request)
{
    Definition *definition =
        qn_arena_own(request->arena, qn_arena_array(request->arena, Definition, 1), definition_clear);
    *definition = (Definition){.request = request, .submission.is_function = true};
    if (qn_check_stored_name(request->segments[0], QN_BAD_REQUEST, &definition->error) &&
        qn_body_finish(request->body, &definition->parts, &definition->error))
        qn_background_run(request->http->background, open_definition, on_opened, definition);
    else
        qn_reply_error(request, definition->error);
}

void qn_handle_list_functions(QnRequest *request)
{
    g_autoptr(GPtrArray) versions = qn_catalog_list(request->http->services.catalog, QN_VERSION_FUNCTION);
    GString *text = g_string_new("{\"functions\":[");
    for (guint i = 0; i < versions->len; i++)
        append_function(g_string_append(text, i ? "," : ""), &request->http->services, versions->pdata[i],
                        false);
    qn_reply_json_text(request, MHD_HTTP_OK, g_string_append(text, "]}"));
}

void qn_handle_get_function(QnRequest *request)
{
    g_autoptr(GError) error = NULL;
    QnVersion *version = qn_catalog_find_as(request->http->services.catalog, QN_VERSION_FUNCTION,
                                            request->segments[0], &error);
    if (version)
        reply_function(request, MHD_HTTP_OK, version);
    else
        qn_reply_error(request, error);
}

void qn_handle_delete_function(QnRequest *request)
{
    qn_delete_stored(request, QN_VERSION_FUNCTION);
}
