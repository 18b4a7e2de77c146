#include "jobs/verifier.h"

#include "background.h"
#include "jobs/admission.h"
#include "jobs/verdict.h"

struct QnVerifier {
    QnDispatch *dispatch;
    void (*on_change)(QnRecord *record, bool is_urgent, void *context);
    void *context;
    QnBackground *comparers;
    GQueue verifications;
    bool is_stopping;
};

/* Both records point to it, and it holds both. */
typedef struct QnVerification {
    QnVerifier *verifier;
    GList link;
    QnRecord *record, *reference;
    QnVerdict *verdict; /* once the results are being compared */
    guint starter;
} QnVerification;

QnVerifier *qn_verifier_new(QnDispatch *dispatch,
                            void (*on_change)(QnRecord *, bool is_urgent, void *context), void *context)
{
    return g_memdup2(&(QnVerifier){dispatch, on_change, context, qn_background_new(2), G_QUEUE_INIT, false},
                     sizeof(QnVerifier));
}

/* The dispatch may hold the reference for longer. */
static void dismiss(QnVerification *verification)
{
    g_queue_unlink(&verification->verifier->verifications, &verification->link);
    g_clear_handle_id(&verification->starter, g_source_remove);
    g_clear_pointer(&verification->verdict, qn_verdict_free);
    verification->record->verification = verification->reference->verification = NULL;
    qn_record_unref(verification->reference);
    qn_record_unref(verification->record);
    g_free(verification);
}

void qn_verifier_free(QnVerifier *verifier)
{
    verifier->is_stopping = true;
    for (const GList *link = verifier->verifications.head; link; link = link->next)
        if (((QnVerification *)link->data)->verdict)
            qn_verdict_abandon(((QnVerification *)link->data)->verdict);
    qn_background_free(verifier->comparers);
    for (QnVerification *verification; (verification = g_queue_peek_head(&verifier->verifications));) {
        verification->reference->verification = NULL;
        qn_dispatch_end(verifier->dispatch, verification->reference, QN_CANCELLED, &(QnResult){0});
        dismiss(verification);
    }
    g_free(verifier);
}

static QnRecord *new_reference(const QnRecord *record)
{
    QnRecord *reference = qn_record_new();
    qn_arena_own(reference->arena, qn_record_ref((QnRecord *)record), (GDestroyNotify)qn_record_unref);
    reference->recipe = record->recipe;
    reference->want.id = record->want.id;
    qn_record_set_job(reference, qn_job_reference(record->job, reference->arena));
    return reference;
}

static bool admit(const QnCluster *cluster, const QnRecord *reference, GError **error)
{
    g_autoptr(GError) misfit = NULL;
    return qn_admission_check(cluster, reference, &misfit) ||
           qn_fail(error, qn_error_code(misfit), "for its reference, %s", misfit->message) ||
           qn_fail_at(error, "/verify");
}

bool qn_verifier_admit(const QnCluster *cluster, const QnRecord *record, GError **error)
{
    if (!record->job->verify)
        return true;
    QnRecord *reference = new_reference(record);
    bool ok = admit(cluster, reference, error);
    qn_record_unref(reference);
    return ok;
}

/* A job that has been cancelled meanwhile stays so. */
static void conclude(void *data)
{
    QnVerification *verification = data;
    QnVerifier *verifier = verification->verifier;
    QnRecord *record = verification->record;
    if (record->end_state == QN_SUCCEEDED && verifier->is_stopping) {
        dismiss(verification);
        return;
    }
    if (record->end_state == QN_SUCCEEDED)
        qn_verdict_apply(verification->verdict, record, verification->reference);
    record->n_unsynced--;
    record->verification = NULL;
    verifier->on_change(record, true, verifier->context);
    dismiss(verification);
}

static void compare(void *data)
{
    qn_verdict_compare(((QnVerification *)data)->verdict);
}

/* Not at once, since the dispatch is in the middle of ending the job. */
static gboolean start(void *data)
{
    QnVerification *verification = data;
    verification->starter = 0;
    qn_dispatch_add(verification->verifier->dispatch, verification->reference);
    return G_SOURCE_REMOVE;
}

static void begin(QnVerifier *verifier, QnRecord *record)
{
    QnVerification *verification = g_new(QnVerification, 1);
    *verification =
        (QnVerification){.verifier = verifier,
                         .link.data = verification,
                         .record = qn_record_ref(record),
                         .reference = new_reference(record),
                         .starter = g_idle_add_full(G_PRIORITY_DEFAULT, start, verification, NULL)};
    g_queue_push_tail_link(&verifier->verifications, &verification->link);
    record->verification = verification->reference->verification = verification;
    record->n_unsynced++; /* which keeps it from being complete */
}

bool qn_verifier_notice(QnVerifier *verifier, QnRecord *record)
{
    QnVerification *verification = record->verification;
    if (record->job->is_reference) {
        if (verification && !verification->verdict && qn_record_has_ended(record)) {
            verification->verdict = qn_verdict_new(verification->record, record);
            qn_background_run(verifier->comparers, compare, conclude, verification);
        }
        return true;
    }
    if (!verification && record->end_state == QN_SUCCEEDED && record->job->verify && !record->verdict) {
        begin(verifier, record);
    } else if (verification && record->end_state != QN_SUCCEEDED) {
        g_clear_handle_id(&verification->starter, g_source_remove);
        if (!qn_record_has_ended(verification->reference))
            qn_dispatch_end(verifier->dispatch, verification->reference, QN_CANCELLED, &(QnResult){0});
        qn_verdict_abandon(verification->verdict);
    }
    return false;
}
