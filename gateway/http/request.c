#include "http/request.h"

#include "jobs/document.h"

const char *qn_request_header(const QnRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *qn_request_query(const QnRequest *request, const char *name)
{
    const char *value = NULL;
    bool is_given = MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name,
                                                  strlen(name), &value, NULL);
    return is_given && !value ? "" : value;
}

bool qn_request_job(QnRequest *request, int64_t *id)
{
    g_autoptr(GError) error = NULL;
    *id = qn_job_id_parse(request->segments[0]);
    if (qn_jobs_exists(request->http->services.jobs, *id, &error))
        return true;
    g_prefix_error(&error, "%.64s: ", request->segments[0]);
    qn_reply_error(request, error);
    return false;
}

void qn_request_suspend(QnRequest *request)
{
    request->is_suspended = true;
    MHD_suspend_connection(request->connection);
}

void qn_request_resume(QnRequest *request)
{
    if (!request->is_suspended)
        return;
    request->is_suspended = false;
    request->http->must_run = true;
    MHD_resume_connection(request->connection);
}

void qn_reply(QnRequest *request, unsigned status, struct MHD_Response *response)
{
    g_assert(!request->response);
    request->status = status;
    request->response = response;
    qn_reply_header(request, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    qn_request_resume(request);
    qn_turnstile_leave(&request->turn);
}

void qn_reply_header(QnRequest *request, const char *name, const char *value)
{
    MHD_add_response_header(request->response, name, value);
}

static void reply_text(QnRequest *request, unsigned status, GString *text, const char *type)
{
    size_t size = g_string_append_c(text, '\n')->len;
    qn_reply(request, status,
             MHD_create_response_from_buffer_with_free_callback(size, g_string_free(text, FALSE), g_free));
    qn_reply_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, type);
}

void qn_reply_json_text(QnRequest *request, unsigned status, GString *text)
{
    reply_text(request, status, text, "application/json");
}

void qn_reply_json(QnRequest *request, unsigned status, json_t *value)
{
    g_autofree char *text = qn_json_dump(value);
    qn_reply_json_text(request, status, g_string_new(text));
}

void qn_reply_error(QnRequest *request, const GError *error)
{
    QnCode code = qn_error_code(error);
    unsigned status = qn_code_http_status(code);
    json_t *problem = json_pack("{ss si}", "title", MHD_get_reason_phrase_for(status), "status", (int)status);
    json_object_update_new(problem, qn_json_error(code, error->message, qn_error_pointer(error)));
    g_autofree char *text = qn_json_dump(problem);
    reply_text(request, status, g_string_new(text), "application/problem+json");
    if (code == QN_UNAUTHORIZED)
        qn_reply_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (code == QN_QUEUE_FULL || code == QN_UNAVAILABLE)
        qn_reply_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "1");
}

static void on_synced(const GError *error, void *request)
{
    if (error)
        qn_reply_error(request, error);
    else
        qn_reply(request, MHD_HTTP_NO_CONTENT,
                 MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
}

void qn_reply_when_synced(QnRequest *request)
{
    qn_store_sync(request->http->services.store, on_synced, request);
}
