#include "jobs/dry_run.h"

#include "jobs/admission.h"
#include "jobs/document.h"
#include "jobs/order.h"
#include "jobs/verifier.h"

/* The jobs go one after another. */
typedef struct {
    QnCluster *cluster;
    const QnDispatch *dispatch;
    const QnSubmission *submission;
    size_t n_checked;
    GString *answer;
    QnDryRunDone done;
    void *context;
} DryRun;

static void advance(DryRun *run);

static QnRecord *current(const DryRun *run)
{
    return run->submission->records->pdata[run->n_checked];
}

/* Takes over the error. */
static void finish(DryRun *run, GError *error)
{
    if (error && run->submission->is_array)
        qn_fail_at(&error, "/%zu", run->n_checked);
    g_string_append(run->answer, run->submission->is_array ? "]" : "");
    run->done(error ? NULL : run->answer->str, error, run->context);
    g_clear_error(&error);
    g_string_free(run->answer, TRUE);
    g_free(run);
}

static void on_message(const QnMessage *message, void *context)
{
    DryRun *run = context;
    QnRecord *record = current(run);
    if (message->type == QN_MESSAGE_NEED)
        qn_order_supply(&(QnSupplier){.cluster = run->cluster}, record, record->job, message, NULL);
    if (message->type == QN_MESSAGE_LOG)
        qn_record_log(record,
                      (QnBytes){g_bytes_get_data(message->body, NULL), g_bytes_get_size(message->body)});
    if (message->type != QN_MESSAGE_DONE)
        return;

    QnResult result = qn_order_read_result(record, message, record->arena);
    if (result.code != QN_OK) {
        GError *error = g_error_new_literal(QN_ERROR, (int)result.code, result.detail ? result.detail : "");
        if (result.pointer)
            qn_fail_at(&error, "%s", result.pointer);
        finish(run, error);
        return;
    }
    qn_document_append_dry_run(g_string_append(run->answer, run->n_checked++ ? "," : ""), record, &result);
    advance(run);
}

static void advance(DryRun *run)
{
    if (run->n_checked == run->submission->records->len) {
        finish(run, NULL);
        return;
    }
    QnRecord *record = current(run);
    GError *error = NULL;
    QnPreview preview;
    if (record->job->lacks_steps)
        qn_fail(&error, QN_BAD_REQUEST, "a dry run waits for no input; give each such buffer its \"dtype\"");
    if (error || !qn_admission_check(run->cluster, record, &error) ||
        !qn_verifier_admit(run->cluster, record, &error) ||
        !((preview = qn_dispatch_preview(run->dispatch, record)).device ||
          qn_fail(&error, QN_UNAVAILABLE, "no node that could compile the job is up; GET /nodes says why"))) {
        finish(run, error);
        return;
    }
    qn_record_place(record, QN_NO_PART, preview.device, preview.target);
    uint64_t ticket =
        qn_cluster_open_ticket(run->cluster, qn_node_device(preview.device)->node, on_message, run);
    qn_order_send(
        run->cluster, ticket, qn_job_first_part(record->job, record->arena),
        (QnOrder){.target = qn_device_target_number(preview.device, preview.target), .dry_run = true});
}

void qn_dry_run(QnCluster *cluster, const QnDispatch *dispatch, const QnSubmission *submission,
                QnDryRunDone done, void *context)
{
    DryRun run = {cluster, dispatch, submission, 0, g_string_new(submission->is_array ? "[" : ""),
                  done,    context};
    advance(g_memdup2(&run, sizeof run));
}
