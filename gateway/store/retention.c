#include "store/retention.h"

#include "store/rows.h"

enum { BATCH_US = 5000, PAGE_ROWS = 1000, PASSES_PER_KEEP = 10, MAX_REST_MS = 60 * 1000 };

struct QnRetention {
    QnStore *store;
    int64_t keep_us;
    int64_t after_id; /* how far this pass has come */
    guint timer;
};

static bool drop_remains(QnStore *store)
{
    int64_t id = 0;
    {
        g_autoptr(QnQuery) query = qn_database_query(store->database, "SELECT job FROM remains LIMIT 1", "");
        if (qn_database_next(store->database, query))
            id = sqlite3_column_int64(query, 0);
    }
    if (id)
        qn_store_drop_job(store, id);
    return id;
}

/* An id is the time of submission, so the ids alone narrow the search to the jobs that are due and those that
 * were in the queue then. An index of ends would cost every job's commit a page. A job stays while another's
 * row still waits for it. False at the end of the pass. */
static bool drop_next_due(QnRetention *retention, int64_t due_us)
{
    QnDatabase *database = retention->store->database;
    bool is_due = false;
    int n_rows = 0;
    {
        g_autoptr(QnQuery) query = qn_database_query(database,
                                                     "SELECT id, CASE WHEN ended_us <= ?2 THEN NOT EXISTS "
                                                     "(SELECT 1 FROM bindings WHERE target = id) END"
                                                     " FROM jobs WHERE id > ?1 AND id <= ?2 ORDER BY id",
                                                     "ii", retention->after_id, due_us);
        for (; !is_due && n_rows < PAGE_ROWS && qn_database_next(database, query); n_rows++) {
            retention->after_id = sqlite3_column_int64(query, 0);
            is_due = sqlite3_column_int(query, 1);
        }
    }
    if (is_due)
        qn_store_drop_job(retention->store, retention->after_id);
    return n_rows > 0;
}

/* On a full disk a commit fails and makes room, so the next pass gets further. */
static gboolean on_batch(void *context)
{
    QnRetention *retention = context;
    int64_t deadline_us = g_get_monotonic_time() + BATCH_US;
    int64_t due_us = retention->keep_us ? g_get_real_time() - retention->keep_us : 0;
    bool has_more = true;
    while (has_more && g_get_monotonic_time() < deadline_us)
        has_more = drop_remains(retention->store) || drop_next_due(retention, due_us);
    guint rest_ms = 0;
    if (!qn_store_commit(retention->store, NULL) || !has_more) {
        retention->after_id = 0;
        rest_ms =
            retention->keep_us ? MIN(retention->keep_us / 1000 / PASSES_PER_KEEP, MAX_REST_MS) : MAX_REST_MS;
    }
    retention->timer = g_timeout_add(rest_ms, on_batch, retention);
    return G_SOURCE_REMOVE;
}

QnRetention *qn_retention_new(QnStore *store, int64_t keep_us)
{
    QnRetention *retention = g_memdup2(&(QnRetention){.store = store, .keep_us = keep_us}, sizeof *retention);
    qn_retention_hurry(retention);
    return retention;
}

void qn_retention_free(QnRetention *retention)
{
    g_source_remove(retention->timer);
    g_free(retention);
}

void qn_retention_hurry(QnRetention *retention)
{
    g_clear_handle_id(&retention->timer, g_source_remove);
    retention->timer = g_timeout_add(0, on_batch, retention);
}
