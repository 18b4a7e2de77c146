/* GET /jobs/{id}/events. Each stream reads from the store at its own pace, so a slow reader holds up nobody
 * and costs one buffer, and an event that has been sent is never taken back. */
#include "http/routes.h"

#include <inttypes.h>
#include <string.h>

/* The comment that is sent after this long keeps proxies open, and finds clients that were cut off. */
enum { QUIET_S = 15, BLOCK_BYTES = 32 * 1024 };

typedef struct {
    QnRequest *request;
    int64_t id, last_event_id;
    GString *text;
    size_t sent_bytes;
    QnWatch watch;
    guint timer;
} Stream;

static void wake(void *context)
{
    Stream *stream = context;
    qn_jobs_unwatch(&stream->watch);
    g_clear_handle_id(&stream->timer, g_source_remove);
    qn_request_resume(stream->request);
}

static void on_change(const GError *error G_GNUC_UNUSED, void *context)
{
    wake(context);
}

static gboolean on_quiet(void *context)
{
    Stream *stream = context;
    stream->timer = 0;
    g_string_append(stream->text, ":\n\n");
    wake(stream);
    return G_SOURCE_REMOVE;
}

static bool append_event(int64_t event_id, const char *type, const char *data, void *context)
{
    Stream *stream = context;
    size_t length = stream->text->len;
    stream->last_event_id = event_id;
    g_string_append_printf(stream->text, "id: %" PRId64 "\nevent: %s\ndata: ", event_id, type);
    if (data) {
        g_string_append(stream->text, data);
    } else if (!qn_jobs_append_document(stream->request->http->services.jobs, stream->id, stream->text,
                                        NULL)) {
        g_string_truncate(stream->text, length); /* the job has gone, and its events are on their way */
        return false;
    }
    g_string_append(stream->text, "\n\n");
    return stream->text->len < BLOCK_BYTES;
}

static bool append_events(Stream *stream)
{
    QnStore *store = stream->request->http->services.store;
    if (qn_store_last_event_id(store, stream->id) > 0)
        return qn_store_visit_events(store, stream->id, stream->last_event_id, append_event, stream, NULL);
    g_autoptr(QnArena) arena = qn_arena_new();
    QnJobRow row;
    if (qn_store_get_job(store, stream->id, arena, &row, NULL) && row.state >= QN_SUCCEEDED)
        qn_record_visit_implied_events(row.state, stream->last_event_id, append_event, stream);
    return true;
}

static ssize_t read_events(void *context, uint64_t position G_GNUC_UNUSED, char *out, size_t room)
{
    Stream *stream = context;
    const QnHttp *http = stream->request->http;
    if (stream->sent_bytes == stream->text->len) {
        stream->sent_bytes = g_string_truncate(stream->text, 0)->len;
        if (!append_events(stream))
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t size = MIN(room, stream->text->len - stream->sent_bytes);
    if (size > 0) {
        memcpy(out, stream->text->str + stream->sent_bytes, size);
        stream->sent_bytes += size;
        return (ssize_t)size;
    }
    if (!qn_jobs_is_live(http->services.jobs, stream->id) || http->is_stopping ||
        stream->request->has_hung_up)
        return MHD_CONTENT_READER_END_OF_STREAM;
    qn_jobs_watch(http->services.jobs, stream->id, &stream->watch);
    stream->timer = g_timeout_add(QUIET_S * 1000, on_quiet, stream);
    qn_request_suspend(stream->request);
    return 0;
}

static void stream_clear(void *data)
{
    g_string_free(((Stream *)data)->text, TRUE);
}

void qn_handle_events(QnRequest *request)
{
    int64_t id;
    guint64 last_event_id = 0;
    const char *resume = qn_request_header(request, "Last-Event-ID");
    if (resume && *resume && !g_ascii_string_to_unsigned(resume, 10, 0, INT64_MAX, &last_event_id, NULL)) {
        g_autoptr(GError) error =
            g_error_new(QN_ERROR, QN_BAD_REQUEST, "Last-Event-ID takes the id of an event");
        qn_reply_error(request, error);
        return;
    }
    if (!qn_request_job(request, &id))
        return;
    qn_jobs_flush(request->http->services.jobs);

    Stream *stream = qn_arena_own(request->arena, qn_arena_array(request->arena, Stream, 1), stream_clear);
    *stream = (Stream){.request = request,
                       .id = id,
                       .last_event_id = (int64_t)last_event_id,
                       .text = g_string_new(""),
                       .watch = {.callback = on_change, .context = stream, .wants_every_event = true}};
    request->hurry = wake;
    request->hurry_context = stream;
    qn_reply(request, MHD_HTTP_OK,
             MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_events, stream, NULL));
    qn_reply_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, "text/event-stream");
    qn_reply_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
}
