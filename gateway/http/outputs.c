/* A job's outputs and snapshots. */
#include "http/download.h"
#include "http/routes.h"
#include "suggest.h"

static void explain_missing(QnRequest *request, int64_t id, const char *name, GError **error)
{
    const QnServices *services = &request->http->services;
    QnJobRow row;
    g_clear_error(error);
    if (qn_jobs_is_live(services->jobs, id)) {
        qn_fail(error, QN_CONFLICT, "the job has not ended; GET /jobs/%s?wait=60 waits for it",
                request->segments[0]);
    } else if (qn_store_get_job(services->store, id, request->arena, &row, error)) {
        g_autofree char *hint =
            row.state == QN_SUCCEEDED
                ? qn_suggest(name, qn_store_list_outputs(services->store, id, request->arena))
                : g_strdup_printf("its state is %s", qn_state_names[row.state]);
        qn_fail(error, QN_NOT_FOUND, "the job has no output \"%.128s\"; %s", name, hint);
    }
}

void qn_handle_output(QnRequest *request)
{
    int64_t id;
    if (!qn_request_job(request, &id))
        return;
    g_autoptr(GError) error = NULL;
    const char *name;
    QnArray array;
    const QnFormat *format = qn_download_format(request->segments[1], request->arena, &name, &error);
    if (format && qn_store_get_array(request->http->services.store, id, name, QN_FINAL_INDEX, request->arena,
                                     &array, &error))
        qn_download(request, &array, format, NULL, &error);
    else if (format && qn_error_code(error) == QN_NOT_FOUND)
        explain_missing(request, id, name, &error);
    if (error)
        qn_reply_error(request, error);
}

void qn_handle_snapshot(QnRequest *request)
{
    int64_t id;
    if (!qn_request_job(request, &id))
        return;
    g_autoptr(GError) error = NULL;
    const char *number;
    guint64 index = INT64_MAX;
    QnArray array;
    const QnFormat *format = qn_download_format(request->segments[2], request->arena, &number, &error);
    if (format)
        g_ascii_string_to_unsigned(number, 10, 0, INT64_MAX, &index, NULL);
    if (!format ||
        !qn_store_get_array(request->http->services.store, id, request->segments[1], (int64_t)index,
                            request->arena, &array, &error) ||
        !qn_download(request, &array, format, NULL, &error))
        qn_reply_error(request, error);
}
