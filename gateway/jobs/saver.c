#include "jobs/saver.h"

enum {
    LAZY_SAVE_MS = 50, /* a job that ends sooner is written once, whole */
    RETRY_SAVE_MS = 250,
};

typedef struct {
    int64_t id;
    QnSynced callback;
    void *context;
} Securing;

typedef struct {
    QnKeyRow row;
    QnDigest digest;
} Key;

struct QnSaver {
    QnStore *store;
    QnDispatch *dispatch;
    QnSaverOwner owner;
    GPtrArray *dirty;
    GHashTable *keys; /* Key by its text */
    GArray *securing; /* those who wait for the next commit */
    guint urgent_save, lazy_save;
    bool is_failing; /* the last commit did */
};

QnSaver *qn_saver_new(QnStore *store, QnDispatch *dispatch, QnSaverOwner owner)
{
    QnSaver saver = {store, dispatch, owner,
                     .dirty = g_ptr_array_new_with_free_func((GDestroyNotify)qn_record_unref),
                     .keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return g_memdup2(&saver, sizeof saver);
}

void qn_saver_free(QnSaver *saver)
{
    g_clear_handle_id(&saver->urgent_save, g_source_remove);
    g_clear_handle_id(&saver->lazy_save, g_source_remove);
    g_ptr_array_unref(saver->dirty);
    g_hash_table_unref(saver->keys);
    g_free(saver);
}

static QnRecord *find_live(const QnSaver *saver, int64_t id)
{
    return saver->owner.find_live(id, saver->owner.context);
}

/* What is left of a full disk is for the ends of jobs, not for their arrays. */
static void shed_arrays(QnSaver *saver, const GError *error)
{
    for (guint i = 0; i < saver->dirty->len; i++) {
        QnRecord *record = saver->dirty->pdata[i];
        if (record->arrays->len == 0)
            continue;
        qn_record_shed_arrays(record);
        QnResult result = qn_result_of_error(error);
        if (record->end_state <= QN_SUCCEEDED)
            qn_dispatch_end(saver->dispatch, record, QN_FAILED, &result);
    }
}

static GPtrArray *take_dirty(QnSaver *saver, bool takes_all)
{
    GPtrArray *taken = g_ptr_array_new_full(saver->dirty->len, (GDestroyNotify)qn_record_unref);
    gsize count;
    g_autofree QnRecord **records = (QnRecord **)g_ptr_array_steal(saver->dirty, &count);
    for (gsize i = 0; i < count; i++) {
        records[i]->can_wait &= !takes_all;
        g_ptr_array_add(records[i]->can_wait ? saver->dirty : taken, records[i]);
    }
    return taken;
}

static gboolean save_key(void *text, void *value, void *saver)
{
    const QnKeyRow *row = &((const Key *)value)->row;
    const QnRecord *first = find_live(saver, row->first_id);
    if (first && first->can_wait)
        return FALSE;
    qn_store_put_key(((QnSaver *)saver)->store, text, row);
    return TRUE;
}

/* A job that cannot be stored has not been acknowledged, and is refused. The others are tried again. */
static void after_commit(QnSaver *saver, QnRecord *record, const GError *error)
{
    record->is_dirty = false;
    if (!error)
        qn_record_saved(record);
    if (error && record->is_stored)
        qn_saver_note(saver, record, false);
    else
        saver->owner.on_commit(record, error, saver->owner.context);
}

static void commit(QnSaver *saver, bool takes_all)
{
    if (saver->dirty->len == 0 && !saver->securing)
        return;
    g_autoptr(GError) shortage = NULL;
    if (!qn_store_check_room(saver->store, &shortage))
        shed_arrays(saver, shortage);
    g_autoptr(GPtrArray) dirty = take_dirty(saver, takes_all);
    g_autoptr(GArray) securing = g_steal_pointer(&saver->securing);
    QnRecord **records = (QnRecord **)dirty->pdata;
    for (guint i = 0; i < dirty->len; i++)
        if (find_live(saver, records[i]->want.id))
            qn_record_save(records[i], saver->store);
    g_hash_table_foreach_remove(saver->keys, save_key, saver);
    g_autoptr(GError) fault = NULL;
    if (!qn_store_commit(saver->store, &fault) && !saver->is_failing)
        g_message("%s", fault->message);
    saver->is_failing = fault != NULL;

    for (guint i = 0; i < dirty->len; i++)
        if (find_live(saver, records[i]->want.id))
            after_commit(saver, records[i], fault);
    for (guint i = 0; securing && i < securing->len; i++) {
        const Securing *waiter = &g_array_index(securing, Securing, i);
        if (fault && !find_live(saver, waiter->id) && !qn_store_has_job(saver->store, waiter->id, NULL))
            waiter->callback(fault, waiter->context);
        else
            qn_store_sync(saver->store, waiter->callback, waiter->context);
    }
}

void qn_saver_flush(QnSaver *saver)
{
    commit(saver, true);
}

static gboolean on_urgent_save(void *context)
{
    QnSaver *saver = context;
    saver->urgent_save = 0;
    commit(saver, saver->securing);
    return G_SOURCE_REMOVE;
}

static gboolean on_lazy_save(void *context)
{
    ((QnSaver *)context)->lazy_save = 0;
    qn_saver_flush(context);
    return G_SOURCE_REMOVE;
}

static void schedule(QnSaver *saver, bool is_urgent)
{
    if (is_urgent && !saver->urgent_save)
        saver->urgent_save = g_idle_add_full(G_PRIORITY_DEFAULT, on_urgent_save, saver, NULL);
    else if (!is_urgent && !saver->lazy_save)
        saver->lazy_save =
            g_timeout_add(saver->is_failing ? RETRY_SAVE_MS : LAZY_SAVE_MS, on_lazy_save, saver);
}

void qn_saver_note(QnSaver *saver, QnRecord *record, bool is_urgent)
{
    if (!record->is_dirty)
        g_ptr_array_add(saver->dirty, qn_record_ref(record));
    record->is_dirty = true;
    record->can_wait &= !is_urgent;
    schedule(saver, is_urgent);
}

void qn_saver_secure(QnSaver *saver, int64_t id, QnSynced callback, void *context)
{
    if (!saver->securing)
        saver->securing = g_array_new(FALSE, FALSE, sizeof(Securing));
    g_array_append_vals(saver->securing, &(Securing){id, callback, context}, 1);
    schedule(saver, true);
}

void qn_saver_add_key(QnSaver *saver, const char *key, int64_t first_id, int64_t n_jobs,
                      const QnDigest *digest)
{
    Key *added = g_new(Key, 1);
    *added = (Key){{first_id, n_jobs, {&added->digest, sizeof *digest}}, *digest};
    g_hash_table_insert(saver->keys, g_strdup(key), added);
}

const QnKeyRow *qn_saver_find_key(const QnSaver *saver, const char *key)
{
    const Key *found = g_hash_table_lookup(saver->keys, key);
    return found ? &found->row : NULL;
}
