/* POST /jobs */
#include "background.h"
#include "http/body.h"
#include "http/routes.h"
#include "http/wait.h"
#include "jobs/admission.h"
#include "jobs/dry_run.h"

#include <string.h>

enum { MAX_KEY_BYTES = 255, HOLD_MS = 20, MAX_HOLDS = 250 };

typedef struct {
    QnRequest *request;
    QnUploads parts;
    const char *key;
    double wait_s;
    bool dry_run;
    int n_holds;
    QnSubmission submission;
    GError *error;
} Submit;

static void submit_clear(void *data)
{
    Submit *submit = data;
    qn_submission_clear(&submit->submission);
    g_clear_error(&submit->error);
}

static bool read_options(Submit *submit, GError **error)
{
    const char *dry_run = qn_request_query(submit->request, "dry_run");
    submit->dry_run = dry_run && g_strv_contains((const char *[]){"true", "True", "1", "", NULL}, dry_run);
    if (dry_run && !submit->dry_run &&
        !g_strv_contains((const char *[]){"false", "False", "0", NULL}, dry_run))
        return qn_fail(error, QN_BAD_REQUEST, "dry_run takes true or false, not \"%.32s\"", dry_run);
    submit->key = qn_request_header(submit->request, "Idempotency-Key");
    if (submit->key && (!*submit->key || strlen(submit->key) > MAX_KEY_BYTES))
        return qn_fail(error, QN_BAD_REQUEST, "an Idempotency-Key has 1 to %d characters", MAX_KEY_BYTES);
    return qn_wait_read(submit->request, &submit->wait_s, error);
}

static void open_submission(void *data)
{
    Submit *submit = data;
    if (qn_submission_open(&submit->submission, submit->parts,
                           qn_store_files(submit->request->http->services.store), &submit->error) &&
        submit->key)
        qn_submission_digest(&submit->submission, &submit->error);
}

static void check_submission(void *data)
{
    Submit *submit = data;
    qn_submission_check(&submit->submission, &submit->error);
}

/* Handing a small job to a thread would take longer than parsing it. A call is as large as its function. */
static void run_stage(Submit *submit, void (*work)(void *submit), void (*done)(void *submit))
{
    QnBackground *background = submit->request->http->background;
    uint64_t size_bytes = 0;
    for (uint32_t i = 0; i < submit->parts.count; i++)
        size_bytes += submit->parts.items[i].content.size_bytes;
    const GPtrArray *records = submit->submission.records;
    for (guint i = 0; records && i < records->len; i++) {
        const QnVersion *function = ((const QnRecord *)records->pdata[i])->recipe.function;
        size_bytes += function ? qn_array_size_bytes(&function->array) : 0;
    }
    if (size_bytes > QN_INLINE_BYTES && background) {
        qn_background_run(background, work, done, submit);
    } else {
        work(submit);
        done(submit);
    }
}

static void on_dry_run_done(const char *answer, const GError *error, void *request)
{
    if (error)
        qn_reply_error(request, error);
    else
        qn_reply_json_text(request, MHD_HTTP_OK, g_string_new(answer));
}

/* Health is good once one node is up, a moment before the others are. A job that only they could run is held
 * for that moment, so that it is refused if they cannot, and not left to wait for ever. */
static bool should_hold(Submit *submit)
{
    const QnHttp *http = submit->request->http;
    for (guint i = 0; !submit->error && !http->is_stopping && i < submit->submission.records->len; i++)
        if (qn_admission_is_in_doubt(http->services.cluster, submit->submission.records->pdata[i]))
            return submit->n_holds++ < MAX_HOLDS;
    return false;
}

static void answer(Submit *submit, QnJobRange range)
{
    QnAnswer how = {.range = range,
                    .is_array = submit->submission.is_array,
                    .wait_s = submit->wait_s,
                    .is_submission = true,
                    .must_sync = submit->key &&
                                 g_strcmp0(qn_request_header(submit->request, "Prefer"), "sync=later") != 0};
    for (guint i = 0; !submit->error && i < submit->submission.records->len; i++) {
        const QnJob *job = ((const QnRecord *)submit->submission.records->pdata[i])->job;
        how.must_sync |= job->saves.count > 0 || job->lacks_steps;
    }
    if (submit->error)
        qn_reply_error(submit->request, submit->error);
    else
        qn_wait_and_answer(submit->request, &how);
    qn_submission_clear(&submit->submission);
}

static void on_parsed(void *data);

static gboolean on_hold_over(void *submit)
{
    on_parsed(submit);
    return G_SOURCE_REMOVE;
}

static void on_parsed(void *data)
{
    Submit *submit = data;
    QnRequest *request = submit->request;
    const QnServices *services = &request->http->services;
    qn_turnstile_leave(&request->turn);
    if (should_hold(submit)) {
        g_timeout_add(HOLD_MS, on_hold_over, submit);
        return;
    }
    if (!submit->error && submit->dry_run) {
        qn_dry_run(services->cluster, qn_jobs_dispatch(services->jobs), &submit->submission, on_dry_run_done,
                   request);
        return;
    }
    QnJobRange range = {0};
    if (!submit->error)
        qn_jobs_accept(services->jobs, &submit->submission, submit->key, &range, &submit->error);
    answer(submit, range);
}

/* A request that is sent again gets its first answer, even if what it refers to has gone. */
static void on_opened(void *data)
{
    Submit *submit = data;
    QnJobs *jobs = submit->request->http->services.jobs;
    QnJobRange range = {0};
    if (!submit->error && submit->key && !submit->dry_run)
        qn_jobs_look_up_key(jobs, submit->key, &submit->submission.digest, &range, &submit->error);
    if (submit->error || range.first_id ||
        !qn_resolver_resolve(qn_jobs_resolver(jobs), &submit->submission, &submit->error)) {
        answer(submit, range);
        qn_turnstile_leave(&submit->request->turn);
    } else {
        run_stage(submit, check_submission, on_parsed);
    }
}

void qn_handle_submit(QnRequest *request)
{
    Submit *submit = qn_arena_own(request->arena, qn_arena_array(request->arena, Submit, 1), submit_clear);
    submit->request = request;
    if (!read_options(submit, &submit->error) ||
        !qn_body_finish(request->body, &submit->parts, &submit->error)) {
        qn_reply_error(request, submit->error);
        return;
    }
    run_stage(submit, open_submission, on_opened);
}
