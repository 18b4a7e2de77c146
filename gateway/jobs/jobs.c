#include "jobs/jobs.h"

#include "jobs/admission.h"
#include "jobs/binder.h"
#include "jobs/document.h"
#include "jobs/recovery.h"
#include "jobs/saver.h"
#include "jobs/tally.h"
#include "jobs/verifier.h"
#include "store/retention.h"

#include <string.h>

typedef struct {
    QnRecord *record;
    GQueue watches;
} Entry;

struct QnJobs {
    QnStore *store;
    QnCluster *cluster;
    QnDispatch *dispatch;
    QnResolver resolver;
    QnBinder *binder;
    QnVerifier *verifier;
    QnSaver *saver;
    QnRetention *retention;
    GHashTable *live; /* Entry by id */
    int64_t last_id;
};

static void entry_free(void *data)
{
    Entry *entry = data;
    qn_record_unref(entry->record);
    g_free(entry);
}

static Entry *find(const QnJobs *jobs, int64_t id)
{
    return g_hash_table_lookup(jobs->live, &id);
}

static QnRecord *find_live(int64_t id, void *jobs)
{
    const Entry *entry = find(jobs, id);
    return entry ? entry->record : NULL;
}

static void add(QnJobs *jobs, QnRecord *record)
{
    record->max_snapshot_bytes = jobs->resolver.config->max_snapshot_bytes;
    g_hash_table_insert(jobs->live, &record->want.id, g_memdup2(&(Entry){.record = record}, sizeof(Entry)));
}

/* Those who watch again from their callback are not called again. */
static void notify(QnJobs *jobs, Entry *entry, bool is_gone, const GError *error)
{
    if (is_gone) {
        g_hash_table_steal(jobs->live, &entry->record->want.id);
        qn_tally_end(entry->record);
        qn_binder_note_end(jobs->binder, entry->record);
    }
    for (guint n = entry->watches.length; n > 0 && entry->watches.length > 0; n--) {
        QnWatch *watch = g_queue_peek_head(&entry->watches);
        qn_jobs_unwatch(watch);
        watch->callback(error, watch->context);
    }
    if (is_gone)
        entry_free(entry);
}

static void on_change(QnRecord *record, bool is_urgent, void *context)
{
    QnJobs *jobs = context;
    if (qn_verifier_notice(jobs->verifier, record))
        return;
    const Entry *entry = find(jobs, record->want.id);
    if (qn_record_has_ended(record))
        qn_binder_withdraw(record);
    if (!entry)
        return;
    for (const GList *link = entry->watches.head; link && !is_urgent; link = link->next)
        is_urgent = ((const QnWatch *)link->data)->wants_every_event;
    qn_saver_note(jobs->saver, record, is_urgent);
}

/* A success that was never stored has given nothing to those that wait for it. */
static void forget(QnJobs *jobs, Entry *entry, const GError *error)
{
    if (entry->record->end_state <= QN_SUCCEEDED)
        qn_dispatch_end(jobs->dispatch, entry->record, QN_CANCELLED, &(QnResult){0});
    notify(jobs, entry, true, error);
}

static void on_commit(QnRecord *record, const GError *error, void *jobs)
{
    Entry *entry = find(jobs, record->want.id);
    if (error)
        forget(jobs, entry, error);
    else
        notify(jobs, entry, qn_record_is_complete(record), NULL);
}

void qn_jobs_flush(QnJobs *jobs)
{
    qn_saver_flush(jobs->saver);
}

void qn_jobs_secure(QnJobs *jobs, int64_t id, QnSynced callback, void *context)
{
    qn_saver_secure(jobs->saver, id, callback, context);
}

static bool check_fit(const QnJobs *jobs, const QnRecord *record, GError **error)
{
    return qn_admission_check(jobs->cluster, record, error) &&
           qn_verifier_admit(jobs->cluster, record, error);
}

/* Dispatches a job that has all its inputs, or with a fault fails it. */
static void launch(QnRecord *record, const GError *fault, void *context)
{
    QnJobs *jobs = context;
    g_autoptr(GError) misfit = NULL;
    if (!fault && check_fit(jobs, record, &misfit)) {
        qn_binder_keep_outputs(jobs->binder, record);
        qn_dispatch_add(jobs->dispatch, record);
    } else {
        QnResult result = qn_result_of_error(fault ? fault : misfit);
        qn_dispatch_end(jobs->dispatch, record, QN_FAILED, &result);
    }
    on_change(record, false, jobs);
}

static int most_urgent_first(const void *a, const void *b)
{
    return qn_want_compare(&(*(QnRecord *const *)a)->want, &(*(QnRecord *const *)b)->want);
}

/* For records that are live. Those that wait go first, so that the others know which outputs are awaited. Of
 * the others, the first take the devices that are free. */
static void launch_all(QnJobs *jobs, GPtrArray *records)
{
    g_ptr_array_sort(records, most_urgent_first);
    for (guint i = 0; i < records->len; i++)
        if (!qn_recipe_is_bound(&((QnRecord *)records->pdata[i])->recipe))
            qn_binder_add(jobs->binder, records->pdata[i]);
    for (guint i = 0; i < records->len; i++) {
        QnRecord *record = records->pdata[i];
        if (!record->binding && !qn_record_has_ended(record))
            launch(record, NULL, jobs);
    }
}

static void take_recovered(QnRecord *record, const GError *fault, void *context)
{
    add(context, record);
    qn_record_queue(record);
    if (fault)
        launch(record, fault, context);
}

QnJobs *qn_jobs_new(const QnConfig *config, QnStore *store, QnCluster *cluster, QnCatalog *catalog,
                    GError **error)
{
    g_autoptr(QnJobs) jobs = g_new0(QnJobs, 1);
    *jobs = (QnJobs){.store = store,
                     .cluster = cluster,
                     .dispatch = qn_dispatch_new(cluster, qn_store_files(store), catalog, on_change, jobs),
                     .resolver = {config, store, catalog, find_live, jobs},
                     .binder = qn_binder_new(&jobs->resolver, (QnBinderOwner){launch, on_change}),
                     .live = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, entry_free),
                     .last_id = qn_store_last_job_id(store)};
    jobs->saver = qn_saver_new(store, jobs->dispatch, (QnSaverOwner){find_live, on_commit, jobs});
    jobs->verifier = qn_verifier_new(jobs->dispatch, on_change, jobs);
    jobs->retention = qn_retention_new(store, config->keep_us);
    g_autoptr(GPtrArray) recovered = qn_recover_jobs(&jobs->resolver, take_recovered, error);
    if (!recovered)
        return NULL;
    launch_all(jobs, recovered);
    qn_catalog_settle(catalog);
    return g_steal_pointer(&jobs);
}

void qn_jobs_free(QnJobs *jobs)
{
    qn_retention_free(jobs->retention);
    qn_dispatch_settle(jobs->dispatch);
    qn_verifier_free(jobs->verifier);
    qn_jobs_flush(jobs);
    qn_binder_free(jobs->binder);
    qn_dispatch_free(jobs->dispatch);
    qn_saver_free(jobs->saver);
    g_hash_table_unref(jobs->live);
    g_free(jobs);
}

QnDispatch *qn_jobs_dispatch(const QnJobs *jobs)
{
    return jobs->dispatch;
}

const QnResolver *qn_jobs_resolver(const QnJobs *jobs)
{
    return &jobs->resolver;
}

bool qn_jobs_look_up_key(QnJobs *jobs, const char *key, const QnDigest *digest, QnJobRange *range,
                         GError **error)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    QnKeyRow row;
    const QnKeyRow *fresh = qn_saver_find_key(jobs->saver, key);
    if (fresh && memcmp(fresh->digest.data, digest, sizeof *digest) != 0) {
        qn_jobs_flush(jobs); /* the refusal names the job */
        fresh = NULL;
    }
    if (fresh) {
        row = *fresh;
    } else if (!qn_store_get_key(jobs->store, key, arena, &row, error)) {
        if (qn_error_code(*error) == QN_NOT_FOUND)
            g_clear_error(error);
        return !*error;
    }
    *range = (QnJobRange){row.first_id, row.n_jobs};
    char id[QN_JOB_ID_BYTES];
    return (row.digest.size == sizeof *digest && memcmp(row.digest.data, digest, sizeof *digest) == 0) ||
           qn_fail(error, QN_CONFLICT,
                   "this Idempotency-Key was first used with another body, for the job %s",
                   qn_job_id_format(row.first_id, id));
}

static bool admit(const QnJobs *jobs, const QnSubmission *submission, GError **error)
{
    uint32_t max_queue = jobs->resolver.config->max_queue;
    if (submission->records->len > max_queue)
        return qn_fail(error, QN_TOO_LARGE,
                       "the array has more jobs than the limit of %u, set by --max-queue", max_queue);
    if (g_hash_table_size(jobs->live) + submission->records->len > max_queue)
        return qn_fail(
            error, QN_QUEUE_FULL,
            "the queue holds %u jobs at most, as set by --max-queue; try again when some have ended",
            max_queue);
    for (guint i = 0; i < submission->records->len; i++) {
        if (!check_fit(jobs, submission->records->pdata[i], error) && qn_error_code(*error) == QN_NO_DEVICE)
            return qn_submission_blame(submission, i, error);
        g_clear_error(error);
    }
    return true;
}

bool qn_jobs_accept(QnJobs *jobs, QnSubmission *submission, const char *key, QnJobRange *range,
                    GError **error)
{
    *range = (QnJobRange){0};
    if (key && !qn_jobs_look_up_key(jobs, key, &submission->digest, range, error))
        return false;
    if (range->first_id)
        return true;
    if (!qn_store_check_room(jobs->store, error) || !admit(jobs, submission, error))
        return false;

    int64_t now_us = g_get_real_time();
    *range =
        (QnJobRange){MAX(now_us - submission->records->len, jobs->last_id) + 1, submission->records->len};
    jobs->last_id = range->first_id + range->count - 1;
    for (guint i = 0; i < submission->records->len; i++) {
        QnRecord *record = qn_record_ref(submission->records->pdata[i]);
        record->want.id = range->first_id + i;
        each_dependency (&record->recipe, dependency)
            dependency->id = dependency->id ? dependency->id : range->first_id + dependency->entry;
        record->can_wait = range->count == 1;
        add(jobs, record);
        qn_record_queue(record);
        qn_tally_accept(record);
    }
    launch_all(jobs, submission->records);
    if (key && range->count > 0)
        qn_saver_add_key(jobs->saver, key, range->first_id, range->count, &submission->digest);
    return true;
}

bool qn_jobs_is_live(const QnJobs *jobs, int64_t id)
{
    return find(jobs, id);
}

void qn_jobs_visit_live(const QnJobs *jobs, void (*visit)(const QnRecord *record, void *context),
                        void *context)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, jobs->live);
    for (void *entry; g_hash_table_iter_next(&iterator, NULL, &entry);)
        visit(((const Entry *)entry)->record, context);
}

bool qn_jobs_exists(QnJobs *jobs, int64_t id, GError **error)
{
    return find(jobs, id) || qn_store_has_job(jobs->store, id, error);
}

static void append_live(const QnJobs *jobs, const QnRecord *record, bool with_details, GString *out)
{
    g_autofree char *waiting_for = record->binding              ? qn_binder_explain(record)
                                   : record->state == QN_QUEUED ? qn_dispatch_explain(jobs->dispatch, record)
                                                                : NULL;
    g_autofree char *summary = qn_document_summary(record, record->state, waiting_for);
    g_autofree char *details = with_details ? qn_document_details(record, record->state) : NULL;
    qn_document_append(out, summary, details);
}

bool qn_jobs_append_document(QnJobs *jobs, int64_t id, GString *out, GError **error)
{
    const Entry *entry = find(jobs, id);
    if (entry) {
        append_live(jobs, entry->record, true, out);
        return true;
    }
    g_autoptr(QnArena) arena = qn_arena_new();
    QnJobRow row;
    if (!qn_store_get_job(jobs->store, id, arena, &row, error))
        return false;
    qn_document_append(out, row.summary, row.details);
    return true;
}

void qn_jobs_append_summary(QnJobs *jobs, const QnJobRow *row, GString *out)
{
    const Entry *entry = find(jobs, row->id);
    if (entry)
        append_live(jobs, entry->record, false, out);
    else
        g_string_append(out, row->summary);
}

void qn_jobs_cancel(QnJobs *jobs, int64_t id)
{
    QnRecord *record = find_live(id, jobs);
    if (record &&
        (!qn_record_has_ended(record) || (record->verification && record->end_state == QN_SUCCEEDED)))
        qn_dispatch_end(jobs->dispatch, record, QN_CANCELLED, &(QnResult){0});
}

static bool drop(QnJobs *jobs, int64_t id, GError **error)
{
    if (qn_store_drop_job(jobs->store, id) >= QN_DROP_ROWS)
        qn_retention_hurry(jobs->retention);
    return qn_store_commit(jobs->store, error);
}

/* In a commit of its own, which can succeed on a full disk where others' writes do not: if not at first, then
 * in the room that the store makes after a failure. */
bool qn_jobs_delete(QnJobs *jobs, int64_t id, GError **error)
{
    qn_jobs_flush(jobs); /* so that those that waited for it are known to need it no more */
    if (!qn_jobs_exists(jobs, id, error) || !(drop(jobs, id, NULL) || drop(jobs, id, error)))
        return false;
    Entry *entry = find(jobs, id);
    if (entry)
        forget(jobs, entry, NULL);
    return true;
}

void qn_jobs_watch(QnJobs *jobs, int64_t id, QnWatch *watch)
{
    watch->queue = &find(jobs, id)->watches;
    watch->link.data = watch;
    g_queue_push_tail_link(watch->queue, &watch->link);
}

void qn_jobs_unwatch(QnWatch *watch)
{
    if (watch->queue)
        g_queue_unlink(watch->queue, &watch->link);
    watch->queue = NULL;
}
