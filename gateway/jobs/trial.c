#include "jobs/trial.h"

#include "jobs/admission.h"
#include "jobs/order.h"
#include "jobs/verifier.h"

static void on_message(const QnMessage *message, void *context)
{
    const QnTrial *trial = context;
    QnRecord *record = trial->record;
    if (message->type == QN_MESSAGE_NEED)
        qn_order_supply(&(QnSupplier){.cluster = trial->cluster}, record, record->job, message, NULL);
    if (message->type == QN_MESSAGE_LOG)
        qn_record_log(record,
                      (QnBytes){g_bytes_get_data(message->body, NULL), g_bytes_get_size(message->body)});
    if (message->type != QN_MESSAGE_DONE)
        return;

    QnResult result = qn_order_read_result(record, message, record->arena);
    g_autoptr(GError) error = NULL;
    if (result.code != QN_OK)
        qn_fail(&error, result.code, "%s", result.detail ? result.detail : "");
    if (error && result.pointer)
        qn_fail_at(&error, "%s", result.pointer);
    trial->done(error ? NULL : &result, error, trial->context);
}

static bool place(const QnTrial *trial, QnPreview *preview, GError **error)
{
    const QnRecord *record = trial->record;
    if (record->job->lacks_steps)
        return qn_fail(error, QN_BAD_REQUEST,
                       "a dry run waits for no input; give each such buffer its \"dtype\"");
    if (!qn_admission_check(trial->cluster, record, error) ||
        !qn_verifier_admit(trial->cluster, record, error))
        return false;
    *preview = qn_dispatch_preview(trial->dispatch, record);
    return preview->device ||
           qn_fail(error, QN_UNAVAILABLE, "no node that could compile the job is up; GET /nodes says why");
}

void qn_trial_start(QnTrial trial)
{
    QnRecord *record = trial.record;
    g_autoptr(GError) error = NULL;
    QnPreview preview;
    if (!place(&trial, &preview, &error)) {
        trial.done(NULL, error, trial.context);
        return;
    }
    qn_record_place(record, QN_NO_PART, preview.device, preview.target);
    uint64_t ticket = qn_cluster_open_ticket(trial.cluster, qn_node_device(preview.device)->node, on_message,
                                             qn_arena_copy(record->arena, &trial, sizeof trial));
    qn_order_send(trial.cluster, ticket, qn_job_first_part(record->job, record->arena),
                  (QnOrder){.target = qn_device_target_number(preview.device, preview.target),
                            .dry_run = true,
                            .lists_kernels = trial.lists_kernels});
}
