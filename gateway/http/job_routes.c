/* Listing, reading, cancelling and deleting jobs. */
#include "http/routes.h"
#include "http/wait.h"
#include "jobs/document.h"
#include "suggest.h"

enum { DEFAULT_LIMIT = 100, MAX_LIMIT = 1000, CANCEL_WAIT_S = 30 };

typedef struct {
    int state;
    guint64 limit;
    int64_t before_id;
} Listing;

static bool read_listing(const QnRequest *request, Listing *listing, GError **error)
{
    const char *state = qn_request_query(request, "state"), *limit = qn_request_query(request, "limit"),
               *cursor = qn_request_query(request, "cursor");
    *listing = (Listing){-1, DEFAULT_LIMIT, cursor ? qn_job_id_parse(cursor) : INT64_MAX};
    for (int i = 0; state && i < QN_N_STATES; i++)
        if (g_str_equal(state, qn_state_names[i]))
            listing->state = i;
    if (state && listing->state < 0) {
        g_autofree char *hint = qn_suggest(state, qn_state_names);
        return qn_fail(error, QN_BAD_REQUEST, "unknown state \"%.32s\"; %s", state, hint);
    }
    if (limit && !g_ascii_string_to_unsigned(limit, 10, 1, G_MAXUINT64, &listing->limit, NULL))
        return qn_fail(error, QN_BAD_REQUEST, "limit takes a whole number above 0, not \"%.32s\"", limit);
    listing->limit = MIN(listing->limit, MAX_LIMIT);
    return listing->before_id ||
           qn_fail(error, QN_BAD_REQUEST, "cursor takes the \"next\" of an earlier page");
}

void qn_handle_list_jobs(QnRequest *request)
{
    const QnServices *services = &request->http->services;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(QnJobRow));
    Listing listing;
    qn_jobs_flush(services->jobs);
    if (!read_listing(request, &listing, &error) ||
        !qn_store_list_jobs(services->store, listing.state, listing.before_id, (int64_t)listing.limit + 1,
                            request->arena, rows, &error)) {
        qn_reply_error(request, error);
        return;
    }
    GString *text = g_string_new("{\"jobs\":[");
    for (guint i = 0; i < MIN(rows->len, listing.limit); i++)
        qn_jobs_append_summary(services->jobs, &g_array_index(rows, QnJobRow, i),
                               g_string_append(text, i ? "," : ""));
    char id[QN_JOB_ID_BYTES];
    if (rows->len > listing.limit)
        g_string_append_printf(text, "],\"next\":\"%s\"}",
                               qn_job_id_format(g_array_index(rows, QnJobRow, listing.limit - 1).id, id));
    else
        g_string_append(text, "],\"next\":null}");
    qn_reply_json_text(request, MHD_HTTP_OK, text);
}

void qn_handle_get_job(QnRequest *request)
{
    g_autoptr(GError) error = NULL;
    QnAnswer answer = {.range.count = 1};
    if (!qn_wait_read(request, &answer.wait_s, &error))
        qn_reply_error(request, error);
    else if (qn_request_job(request, &answer.range.first_id))
        qn_wait_and_answer(request, &answer);
}

/* It waits only for the end to be stored, not for the node. */
void qn_handle_cancel(QnRequest *request)
{
    QnAnswer answer = {.range.count = 1, .wait_s = CANCEL_WAIT_S, .must_sync = true};
    if (!qn_request_job(request, &answer.range.first_id))
        return;
    qn_jobs_cancel(request->http->services.jobs, answer.range.first_id);
    qn_wait_and_answer(request, &answer);
}

void qn_handle_delete(QnRequest *request)
{
    g_autoptr(GError) error = NULL;
    int64_t id;
    if (!qn_request_job(request, &id))
        return;
    if (qn_jobs_delete(request->http->services.jobs, id, &error))
        qn_reply_when_synced(request);
    else
        qn_reply_error(request, error);
}
