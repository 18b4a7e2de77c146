#include "jobs/recovery.h"

enum {
    RECOVERY_PAGE = 1000,
    /* Events that were streamed and then lost to a power cut were far fewer than this. */
    EVENT_ID_GAP = 1000000,
};

static QnRecord *reread(const QnResolver *resolver, int64_t id, QnArena *arena, GError **error)
{
    QnUploads inputs;
    g_auto(QnSubmission) submission = {0};
    if (!qn_store_get_inputs(resolver->store, id, arena, &inputs, error) ||
        !qn_submission_open(&submission, inputs, qn_store_files(resolver->store), error))
        return NULL;
    QnRecord *record = submission.records->pdata[0];
    record->want.id = id;
    return qn_resolver_restore(resolver, &submission, id, error) && qn_submission_check(&submission, error)
               ? qn_record_ref(record)
               : NULL;
}

static void recover_job(const QnResolver *resolver, QnRecovered on_record, const QnJobRow *row,
                        QnArena *arena, GPtrArray *recovered)
{
    g_autoptr(GError) fault = NULL;
    QnRecord *record = reread(resolver, row->id, arena, &fault);
    if (!record) {
        g_prefix_error(&fault, "the stored job cannot be read: ");
        record = qn_record_new();
    }
    record->want.id = row->id;
    record->state = row->state;
    record->attempts = row->attempts;
    record->losses = row->losses;
    record->last_event_id = qn_store_last_event_id(resolver->store, row->id) + EVENT_ID_GAP;
    record->is_stored = true;
    record->has_stored_arrays = record->has_stale_arrays = row->attempts > 0;
    on_record(record, fault, resolver->context);
    if (!fault)
        g_ptr_array_add(recovered, record);
}

static bool recover(const QnResolver *resolver, QnRecovered on_record, QnState state, GPtrArray *recovered,
                    GError **error)
{
    for (int64_t before_id = INT64_MAX; before_id;) {
        g_autoptr(QnArena) arena = qn_arena_new();
        g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(QnJobRow));
        if (!qn_store_list_jobs(resolver->store, (int)state, before_id, RECOVERY_PAGE, arena, rows, error))
            return false;
        before_id = 0;
        for (guint i = 0; i < rows->len; i++) {
            recover_job(resolver, on_record, &g_array_index(rows, QnJobRow, i), arena, recovered);
            before_id = g_array_index(rows, QnJobRow, i).id;
        }
    }
    return true;
}

GPtrArray *qn_recover_jobs(const QnResolver *resolver, QnRecovered on_record, GError **error)
{
    g_autoptr(GPtrArray) recovered = g_ptr_array_new();
    return recover(resolver, on_record, QN_QUEUED, recovered, error) &&
                   recover(resolver, on_record, QN_RUNNING, recovered, error)
               ? g_steal_pointer(&recovered)
               : NULL;
}
