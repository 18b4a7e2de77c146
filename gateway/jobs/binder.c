#include "jobs/binder.h"

#include "background.h"
#include "jobs/submission.h"
#include "jobs/url.h"

enum { N_FETCHERS = 8 };

struct QnBinder {
    const QnConfig *config;
    QnStore *store;
    QnCatalog *catalog;
    QnBound on_bound;
    void *context;
    QnBackground *fetchers;
    QnBackground *parser; /* one thread, since the jobs of an array share their files */
    GQueue bindings;
};

/* While a thread works on it, that thread alone uses its arena, its results and its record's references. */
typedef struct QnBinding {
    QnBinder *binder;
    QnRecord *record;
    GList link;
    atomic_bool is_withdrawn;
    QnArena *arena;
    const QnJob *job;
    GError *error;
} QnBinding;

#define each_reference(record, reference)                                                                    \
    for (QnReference *reference = (record)->references.items;                                                \
         reference < (record)->references.items + (record)->references.count; reference++)

QnBinder *qn_binder_new(const QnConfig *config, QnStore *store, QnCatalog *catalog, QnBound on_bound,
                        void *context)
{
    QnBinder *binder = g_new(QnBinder, 1);
    *binder = (QnBinder){
        config,      store, catalog, on_bound, context, qn_background_new(N_FETCHERS), qn_background_new(1),
        G_QUEUE_INIT};
    return binder;
}

void qn_binder_free(QnBinder *binder)
{
    for (GList *link = binder->bindings.head; link; link = link->next)
        qn_binder_withdraw(((QnBinding *)link->data)->record);
    qn_background_free(binder->fetchers);
    qn_background_free(binder->parser);
    g_free(binder);
}

static bool point_at(const QnReference *reference, GError **error)
{
    return qn_fail_at_key(error, qn_reference_keys[reference->kind]) ||
           qn_fail_at_key(error, reference->buffer) || qn_fail_at(error, "/buffers");
}

bool qn_binder_bind_new(const QnBinder *binder, QnRecord *record, GError **error)
{
    each_reference (record, reference) {
        if (reference->kind == QN_REFERENCE_URL) {
            if (!qn_url_check(binder->config, reference->target, error))
                return point_at(reference, error);
            continue;
        }
        QnVersion *version = qn_catalog_find(binder->catalog, reference->target, error);
        if (!version) {
            (*error)->code = QN_INVALID_JOB;
            return point_at(reference, error);
        }
        qn_record_bind(record, reference, version);
    }
    return true;
}

void qn_binder_bind_stored(const QnBinder *binder, QnRecord *record)
{
    each_reference (record, reference) {
        QnVersion *version = qn_catalog_find_id(
            binder->catalog, qn_store_get_binding(binder->store, record->want.id, reference->buffer));
        if (version)
            qn_record_bind(record, reference, version);
    }
}

static void finish(void *data)
{
    g_autofree QnBinding *binding = data;
    QnBinder *binder = binding->binder;
    QnRecord *record = binding->record;
    g_queue_unlink(&binder->bindings, &binding->link);
    qn_arena_own(record->arena, binding->arena, (GDestroyNotify)qn_arena_free);
    if (!binding->is_withdrawn) {
        record->binding = NULL;
        if (binding->job)
            qn_record_set_job(record, binding->job);
        binder->on_bound(record, binding->error, binder->context);
    }
    g_clear_error(&binding->error);
    qn_record_unref(record);
}

static void parse(void *data)
{
    QnBinding *binding = data;
    binding->job = qn_submission_reparse(binding->record, qn_store_files(binding->binder->store),
                                         binding->arena, &binding->error);
    each_reference (binding->record, reference)
        if (reference->array.bytes.blob)
            qn_blob_close(reference->array.bytes.blob);
    /* Only what has been bound since it was accepted can be at fault. */
    if (binding->error && qn_error_code(binding->error) != QN_NO_SPACE)
        binding->error->code = QN_INPUT_FAILED;
}

static void fetch(void *data)
{
    QnBinding *binding = data;
    const QnBinder *binder = binding->binder;
    int64_t deadline_us =
        g_get_monotonic_time() + (int64_t)(binding->record->job->timeout_s * G_USEC_PER_SEC);
    each_reference (binding->record, reference) {
        if (reference->kind != QN_REFERENCE_URL || binding->is_withdrawn)
            continue;
        g_auto(QnSpool) spool = {.folder = qn_files_folder(qn_store_files(binder->store))};
        if (!qn_url_fetch(binder->config, reference->target, deadline_us, &binding->is_withdrawn, &spool,
                          &binding->error)) {
            point_at(reference, &binding->error);
            return;
        }
        reference->array.bytes = qn_spool_finish(&spool, binding->arena);
        reference->is_bound = true;
    }
}

static void on_fetched(void *data)
{
    QnBinding *binding = data;
    if (binding->error || binding->is_withdrawn)
        finish(binding);
    else
        qn_background_run(binding->binder->parser, parse, finish, binding);
}

void qn_binder_add(QnBinder *binder, QnRecord *record)
{
    QnBinding *binding = g_new(QnBinding, 1);
    *binding = (QnBinding){
        .binder = binder, .record = qn_record_ref(record), .link.data = binding, .arena = qn_arena_new()};
    record->binding = binding;
    g_queue_push_tail_link(&binder->bindings, &binding->link);
    qn_background_run(binder->fetchers, fetch, on_fetched, binding);
}

void qn_binder_withdraw(QnRecord *record)
{
    if (record->binding)
        g_steal_pointer(&record->binding)->is_withdrawn = true;
}

char *qn_binder_explain(const QnRecord *record G_GNUC_UNUSED)
{
    return g_strdup("its buffers to be fetched from their URLs");
}
