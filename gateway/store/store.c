#include "store/store.h"

#include "folder.h"
#include "store/reserve.h"
#include "store/rows.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

const char *const qn_state_names[QN_N_STATES + 1] = {"queued", "running", "succeeded", "failed", "cancelled"};

/* A released format is never edited: a change is a new entry. */
static const char *const migrations[] = {
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, state INTEGER NOT NULL, attempts INTEGER NOT NULL,"
    "  losses INTEGER NOT NULL, ended_us INTEGER, summary TEXT NOT NULL, details TEXT, trace TEXT);"
    "CREATE TABLE remains (job INTEGER PRIMARY KEY);"
    "CREATE INDEX jobs_by_state ON jobs (state);"
    "CREATE TABLE inputs (job INTEGER, name TEXT, size INTEGER NOT NULL, file TEXT, bytes BLOB,"
    "  PRIMARY KEY (job, name)) WITHOUT ROWID;"
    "CREATE INDEX inputs_by_file ON inputs (file) WHERE file IS NOT NULL;"
    "CREATE TABLE arrays (job INTEGER, name TEXT, snapshot INTEGER, dtype TEXT NOT NULL, shape BLOB NOT NULL,"
    "  file TEXT, bytes BLOB, PRIMARY KEY (job, snapshot, name)) WITHOUT ROWID;"
    "CREATE INDEX arrays_by_file ON arrays (file) WHERE file IS NOT NULL;"
    "CREATE TABLE events (job INTEGER, id INTEGER, type TEXT NOT NULL, data TEXT,"
    "  PRIMARY KEY (job, id)) WITHOUT ROWID;"
    "CREATE TABLE keys (first_job INTEGER PRIMARY KEY, n_jobs INTEGER NOT NULL, key TEXT NOT NULL UNIQUE,"
    "  digest BLOB NOT NULL);"
    "CREATE TABLE versions (id INTEGER PRIMARY KEY, kind INTEGER NOT NULL, name TEXT NOT NULL,"
    "  is_current INTEGER NOT NULL,"
    "  checksum INTEGER NOT NULL, dtype TEXT NOT NULL, shape BLOB NOT NULL, file_offset INTEGER NOT NULL,"
    "  file TEXT, bytes BLOB);"
    "CREATE UNIQUE INDEX versions_by_name ON versions (kind, name) WHERE is_current;"
    "CREATE INDEX versions_by_file ON versions (file) WHERE file IS NOT NULL;"
    "CREATE TABLE bindings (job INTEGER, name TEXT, target INTEGER NOT NULL,"
    "  PRIMARY KEY (job, name)) WITHOUT ROWID;"
    "CREATE INDEX bindings_by_target ON bindings (target);"
    "CREATE TABLE pins (dataset TEXT, selector TEXT, PRIMARY KEY (dataset, selector)) WITHOUT ROWID",
    NULL,
};

/* Keeps in the list only the files that no row names. */
static void keep_orphans(QnStore *store, GPtrArray *names)
{
    for (guint i = names->len; i-- > 0;) {
        g_autoptr(QnQuery) query = qn_database_query(
            store->database,
            "SELECT 1 FROM inputs WHERE file = ?1 UNION ALL SELECT 1 FROM arrays WHERE file = ?1"
            " UNION ALL SELECT 1 FROM versions WHERE file = ?1",
            "t", names->pdata[i]);
        if (qn_database_next(store->database, query) || !qn_database_check(store->database, NULL))
            g_ptr_array_remove_index_fast(names, i);
    }
}

typedef struct {
    QnFiles *files;
    GPtrArray *names;
} Orphans;

static void remove_orphans(const GError *error, void *context)
{
    g_autofree Orphans *orphans = context;
    if (error)
        g_ptr_array_set_size(orphans->names, 0);
    qn_files_remove(orphans->files, orphans->names);
}

static void collect(QnStore *store)
{
    keep_orphans(store, store->dropped);
    if (store->dropped->len == 0)
        return;
    qn_database_sync(store->database, remove_orphans,
                     g_memdup2(&(Orphans){store->files, store->dropped}, sizeof(Orphans)));
    store->dropped = g_ptr_array_new_with_free_func(g_free);
}

static bool sweep(QnStore *store, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(qn_files_folder(store->files), 0, error);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_ptr_array_add(store->dropped, g_strdup(name));
    collect(store);
    return listing;
}

/* The lock goes with the process, however that ends. */
static bool lock(QnStore *store, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "lock", NULL);
    store->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock_fd >= 0 && flock(store->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return qn_fail(error, QN_CONFLICT,
                       "another gateway is using %s; stop it, or choose another --data folder", folder);
    return qn_fail_errno(error, "cannot lock %s", path);
}

/* The gateway clears away whatever it does not know in its own subfolders, so it starts only afresh. */
static bool check_unused(const char *folder, const char *database_path, GError **error)
{
    static const char *const own[] = {"files", "incoming", "cache"};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
        g_autofree char *path = g_build_filename(folder, own[i], NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(database_path, G_FILE_TEST_EXISTS))
            return qn_fail(error, QN_CONFLICT, "%s exists without %s; choose an empty --data folder", path,
                           database_path);
    }
    return true;
}

QnStore *qn_store_open(const char *folder, GError **error)
{
    g_autoptr(QnStore) store = g_new0(QnStore, 1);
    store->lock_fd = -1;
    store->dropped = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = g_build_filename(folder, "quern.db", NULL);
    if (!qn_folder_make(folder, error) || !lock(store, folder, error) || !check_unused(folder, path, error))
        return NULL;
    /* Opening the database takes some room too. */
    store->reserve_path = g_build_filename(folder, "reserve", NULL);
    qn_reserve_release(store->reserve_path);
    if (!(store->database = qn_database_open(path, migrations, error)) ||
        !(store->files = qn_files_open(folder, error)) || !qn_folder_sync(folder, error) ||
        !sweep(store, error))
        return NULL;
    g_autofree char *parent = g_path_get_dirname(folder);
    qn_folder_sync(parent, NULL); /* which we may have no right to read */
    if (!qn_reserve_take(store->reserve_path))
        qn_reserve_take_rest(store->reserve_path);
    return g_steal_pointer(&store);
}

void qn_store_close(QnStore *store)
{
    g_clear_pointer(&store->database, qn_database_close);
    g_clear_pointer(&store->files, qn_files_close);
    g_ptr_array_unref(store->dropped);
    g_free(store->reserve_path);
    if (store->lock_fd >= 0)
        close(store->lock_fd);
    g_free(store);
}

QnFiles *qn_store_files(const QnStore *store)
{
    return store->files;
}

void qn_store_put_job(QnStore *store, const QnJobRow *row)
{
    qn_database_write(
        store->database, "INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, nullif(?, 0), ?, ?, ?)", "iiiiittt",
        row->id, (int64_t)row->state, row->attempts, row->losses,
        row->state >= QN_SUCCEEDED ? g_get_real_time() : 0, row->summary, row->details, row->trace);
}

void qn_store_put_input(QnStore *store, int64_t id, const QnUpload *input)
{
    qn_database_write(store->database, "INSERT INTO inputs VALUES (?, ?, ?, ?, ?)", "ititb", id, input->name,
                      (int64_t)input->content.size_bytes, qn_row_file_of(&input->content),
                      qn_row_bytes_of(&input->content));
}

void qn_store_put_array(QnStore *store, int64_t id, const char *name, int64_t index, const QnArray *array)
{
    qn_database_write(store->database, "INSERT OR REPLACE INTO arrays VALUES (?, ?, ?, ?, ?, ?, ?)",
                      "ititbtb", id, name, index, qn_dtypes[array->dtype].name, qn_row_shape_of(array),
                      qn_row_file_of(&array->bytes), qn_row_bytes_of(&array->bytes));
}

void qn_store_put_event(QnStore *store, int64_t id, int64_t event_id, const char *type, const char *data)
{
    qn_database_write(store->database, "INSERT INTO events VALUES (?, ?, ?, ?)", "iitt", id, event_id, type,
                      data);
}

void qn_store_put_key(QnStore *store, const char *key, const QnKeyRow *row)
{
    qn_database_write(store->database, "INSERT OR REPLACE INTO keys VALUES (?, ?, ?, ?)", "iitb",
                      row->first_id, row->n_jobs, key, row->digest);
}

void qn_store_drop_inputs(QnStore *store, int64_t id)
{
    qn_row_note_files(store, "SELECT file FROM inputs WHERE job = ?", id);
    qn_database_write(store->database, "DELETE FROM inputs WHERE job = ?", "i", id);
    qn_database_write(store->database, "DELETE FROM bindings WHERE job = ?", "i", id);
}

void qn_store_drop_arrays(QnStore *store, int64_t id)
{
    qn_row_note_files(store, "SELECT file FROM arrays WHERE job = ?", id);
    qn_database_write(store->database, "DELETE FROM arrays WHERE job = ?", "i", id);
}

/* A job's first QN_DROP_ROWS by that key, or all that it has. Its outputs come before its snapshots. */
#define FIRST_ROWS(table, key)                                                                               \
    " FROM " table " WHERE job = ?1 AND " key " <= coalesce((SELECT " key " FROM " table                     \
    " WHERE job = ?1 ORDER BY " key " LIMIT 1 OFFSET 255), 0x7fffffffffffffff)"
G_STATIC_ASSERT(QN_DROP_ROWS == 256);

int qn_store_drop_job(QnStore *store, int64_t id)
{
    qn_store_drop_inputs(store, id);
    qn_row_note_files(store, "SELECT file" FIRST_ROWS("arrays", "snapshot"), id);
    int n_rows = qn_database_write(store->database, "DELETE" FIRST_ROWS("arrays", "snapshot"), "i", id);
    n_rows += qn_database_write(store->database, "DELETE" FIRST_ROWS("events", "id"), "i", id);
    qn_database_write(store->database,
                      n_rows >= QN_DROP_ROWS ? "INSERT OR IGNORE INTO remains VALUES (?)"
                                             : "DELETE FROM remains WHERE job = ?",
                      "i", id);
    qn_database_write(store->database, "DELETE FROM jobs WHERE id = ?", "i", id);
    qn_database_write(
        store->database,
        "DELETE FROM keys WHERE first_job = (SELECT max(first_job) FROM keys WHERE first_job <= ?)"
        " AND NOT EXISTS (SELECT 1 FROM jobs WHERE id >= first_job AND id < first_job + n_jobs)",
        "i", id);
    return n_rows;
}

bool qn_store_commit(QnStore *store, GError **error)
{
    GError *fault = NULL;
    bool ok = qn_database_commit(store->database, &fault);
    if (!ok && qn_error_code(fault) == QN_NO_SPACE) {
        store->is_full = true;
        if (!qn_reserve_release(store->reserve_path))
            qn_database_checkpoint(store->database);
    }
    if (!ok)
        g_propagate_error(error, fault);
    collect(store);
    return ok;
}

/* The room that deleted rows leave stays within the database, where the file system does not see it. */
bool qn_store_check_room(QnStore *store, GError **error)
{
    store->is_full = store->is_full && !qn_reserve_take(store->reserve_path);
    return !store->is_full || qn_database_free_bytes(store->database) >= QN_RESERVE_BYTES / 2 ||
           qn_fail(error, QN_NO_SPACE,
                   "the disk of the gateway's --data folder is full; delete jobs or datasets, or free %d MiB "
                   "on it",
                   2 * QN_RESERVE_BYTES >> 20);
}

void qn_store_sync(QnStore *store, QnSynced callback, void *context)
{
    qn_database_sync(store->database, callback, context);
}

static QnJobRow job_row(QnQuery *query, QnArena *arena)
{
    return (QnJobRow){.id = sqlite3_column_int64(query, 0),
                      .state = (QnState)sqlite3_column_int(query, 1),
                      .attempts = sqlite3_column_int64(query, 2),
                      .losses = sqlite3_column_int64(query, 3),
                      .summary = qn_arena_text(arena, qn_row_text(query, 4))};
}

#define JOB_COLUMNS "id, state, attempts, losses, summary"

bool qn_store_get_job(QnStore *store, int64_t id, QnArena *arena, QnJobRow *row, GError **error)
{
    g_autoptr(QnQuery) query =
        qn_database_query(store->database, "SELECT " JOB_COLUMNS ", details FROM jobs WHERE id = ?", "i", id);
    if (!qn_row_find(store, query, "job", error))
        return false;
    *row = job_row(query, arena);
    row->details = qn_arena_text(arena, qn_row_text(query, 5));
    return true;
}

bool qn_store_has_job(QnStore *store, int64_t id, GError **error)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    return qn_store_get_job(store, id, arena, &(QnJobRow){0}, error);
}

bool qn_store_get_trace(QnStore *store, int64_t id, QnArena *arena, const char **trace, GError **error)
{
    g_autoptr(QnQuery) query =
        qn_database_query(store->database, "SELECT trace FROM jobs WHERE id = ?", "i", id);
    if (!qn_row_find(store, query, "job", error))
        return false;
    *trace = qn_arena_text(arena, qn_row_text(query, 0));
    return true;
}

bool qn_store_get_array(QnStore *store, int64_t id, const char *name, int64_t index, QnArena *arena,
                        QnArray *array, GError **error)
{
    g_autoptr(QnQuery) query = qn_database_query(
        store->database,
        "SELECT dtype, shape, file, bytes FROM arrays WHERE job = ? AND snapshot = ? AND name = ?", "iit", id,
        index, name);
    if (!qn_row_find(store, query, "array", error))
        return false;
    *array = qn_row_array(query, 0);
    array->bytes = qn_row_extent(store, query, 2, qn_array_size_bytes(array), arena);
    return (array->dtype && array->bytes.size_bytes == qn_array_size_bytes(array)) ||
           qn_fail(error, QN_INTERNAL, "the stored array is damaged");
}

bool qn_store_get_inputs(QnStore *store, int64_t id, QnArena *arena, QnUploads *inputs, GError **error)
{
    g_autoptr(QnQuery) query = qn_database_query(
        store->database, "SELECT name, size, file, bytes FROM inputs WHERE job = ?", "i", id);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(QnUpload));
    while (qn_database_next(store->database, query)) {
        QnUpload input = {qn_arena_text(arena, qn_row_text(query, 0)),
                          qn_row_extent(store, query, 2, sqlite3_column_int64(query, 1), arena)};
        g_array_append_val(found, input);
    }
    *inputs = (QnUploads){found->len, qn_arena_copy(arena, found->data, found->len * sizeof(QnUpload))};
    return qn_database_check(store->database, error);
}

bool qn_store_get_key(QnStore *store, const char *key, QnArena *arena, QnKeyRow *row, GError **error)
{
    g_autoptr(QnQuery) query = qn_database_query(
        store->database, "SELECT first_job, n_jobs, digest FROM keys WHERE key = ?", "t", key);
    if (!qn_row_find(store, query, "key", error))
        return false;
    *row = (QnKeyRow){sqlite3_column_int64(query, 0), sqlite3_column_int64(query, 1),
                      qn_row_bytes(query, 2, arena)};
    return true;
}

int64_t qn_store_last_job_id(QnStore *store)
{
    g_autoptr(QnQuery) query = qn_database_query(store->database, "SELECT max(id) FROM jobs", "");
    return qn_database_next(store->database, query) ? sqlite3_column_int64(query, 0) : 0;
}

int64_t qn_store_last_event_id(QnStore *store, int64_t id)
{
    g_autoptr(QnQuery) query =
        qn_database_query(store->database, "SELECT max(id) FROM events WHERE job = ?", "i", id);
    return qn_database_next(store->database, query) ? sqlite3_column_int64(query, 0) : 0;
}

bool qn_store_list_jobs(QnStore *store, int state, int64_t before_id, int64_t limit, QnArena *arena,
                        GArray *rows, GError **error)
{
    const char *sql = state < 0 ? "SELECT " JOB_COLUMNS " FROM jobs WHERE id < ?2 ORDER BY id DESC LIMIT ?3"
                                : "SELECT " JOB_COLUMNS
                                  " FROM jobs WHERE state = ? AND id < ? ORDER BY id DESC LIMIT ?";
    g_autoptr(QnQuery) query =
        qn_database_query(store->database, sql, "iii", (int64_t)state, before_id, limit);
    while (qn_database_next(store->database, query)) {
        QnJobRow row = job_row(query, arena);
        g_array_append_val(rows, row);
    }
    return qn_database_check(store->database, error);
}

const char **qn_store_list_outputs(QnStore *store, int64_t id, QnArena *arena)
{
    g_autoptr(QnQuery) query =
        qn_database_query(store->database, "SELECT name FROM arrays WHERE job = ? AND snapshot = ?", "ii", id,
                          (int64_t)QN_FINAL_INDEX);
    const char **names = qn_arena_array(arena, const char *, QN_MAX_BUFFERS + 1);
    for (int i = 0; i < QN_MAX_BUFFERS && qn_database_next(store->database, query); i++)
        names[i] = qn_arena_text(arena, qn_row_text(query, 0));
    qn_database_check(store->database, NULL);
    return names;
}

bool qn_store_visit_events(QnStore *store, int64_t id, int64_t after_id, QnEventVisitor visit, void *context,
                           GError **error)
{
    g_autoptr(QnQuery) query = qn_database_query(
        store->database, "SELECT id, type, data FROM events WHERE job = ? AND id > ? ORDER BY id", "ii", id,
        after_id);
    while (qn_database_next(store->database, query) &&
           visit(sqlite3_column_int64(query, 0), qn_row_text(query, 1), qn_row_text(query, 2), context))
        continue;
    return qn_database_check(store->database, error);
}
