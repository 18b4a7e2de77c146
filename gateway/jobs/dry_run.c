#include "jobs/dry_run.h"

#include "jobs/document.h"
#include "jobs/trial.h"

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

static void on_tried(const QnResult *result, const GError *error, void *context)
{
    DryRun *run = context;
    if (error) {
        finish(run, g_error_copy(error));
        return;
    }
    qn_document_append_dry_run(g_string_append(run->answer, run->n_checked ? "," : ""), current(run), result);
    run->n_checked++;
    advance(run);
}

static void advance(DryRun *run)
{
    if (run->n_checked == run->submission->records->len)
        finish(run, NULL);
    else
        qn_trial_start(
            (QnTrial){run->cluster, run->dispatch, current(run), .done = on_tried, .context = run});
}

void qn_dry_run(QnCluster *cluster, const QnDispatch *dispatch, const QnSubmission *submission,
                QnDryRunDone done, void *context)
{
    DryRun run = {cluster, dispatch, submission, 0, g_string_new(submission->is_array ? "[" : ""),
                  done,    context};
    advance(g_memdup2(&run, sizeof run));
}
