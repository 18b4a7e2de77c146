#include "store/versions.h"

#include "store/rows.h"

void qn_store_put_version(QnStore *store, const QnVersionRow *row)
{
    const QnArray *array = &row->array;
    if (row->is_current)
        qn_store_retire_name(store, row->kind, row->name);
    qn_database_write(store->database, "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      "iitiitbitb", row->id, (int64_t)row->kind, row->name, (int64_t)row->is_current,
                      (int64_t)row->checksum, qn_dtypes[array->dtype].name, qn_row_shape_of(array),
                      (int64_t)array->bytes.offset, qn_row_file_of(&array->bytes),
                      qn_row_bytes_of(&array->bytes));
}

void qn_store_retire_name(QnStore *store, QnVersionKind kind, const char *name)
{
    qn_database_write(store->database,
                      "UPDATE versions SET is_current = 0 WHERE kind = ? AND name = ? AND is_current", "it",
                      (int64_t)kind, name);
}

void qn_store_drop_version(QnStore *store, int64_t id)
{
    qn_row_note_files(store, "SELECT file FROM versions WHERE id = ?", id);
    qn_database_write(store->database,
                      "DELETE FROM versions WHERE id = ?1 AND NOT is_current"
                      " AND NOT EXISTS (SELECT 1 FROM bindings WHERE target = ?1)",
                      "i", id);
}

bool qn_store_list_versions(QnStore *store, QnArena *arena, GArray *rows, GError **error)
{
    g_autoptr(QnQuery) query = qn_database_query(
        store->database, "SELECT id, name, is_current, checksum, dtype, shape, kind FROM versions", "");
    while (qn_database_next(store->database, query)) {
        QnVersionRow row = {sqlite3_column_int64(query, 0),
                            (QnVersionKind)sqlite3_column_int(query, 6),
                            qn_arena_text(arena, qn_row_text(query, 1)),
                            sqlite3_column_int(query, 2),
                            (uint64_t)sqlite3_column_int64(query, 3),
                            qn_row_array(query, 4)};
        g_array_append_val(rows, row);
    }
    return qn_database_check(store->database, error);
}

bool qn_store_get_version(QnStore *store, int64_t id, QnArena *arena, QnArray *array, GError **error)
{
    g_autoptr(QnQuery) query = qn_database_query(
        store->database, "SELECT dtype, shape, file_offset, file, bytes FROM versions WHERE id = ?", "i", id);
    if (!qn_row_find(store, query, "version", error))
        return false;
    *array = qn_row_array(query, 0);
    array->bytes = qn_row_extent(store, query, 3, qn_array_size_bytes(array), arena);
    array->bytes.offset = (uint64_t)sqlite3_column_int64(query, 2);
    return true;
}

void qn_store_put_binding(QnStore *store, int64_t job, const char *name, int64_t target)
{
    qn_database_write(store->database, "INSERT OR REPLACE INTO bindings VALUES (?, ?, ?)", "iti", job, name,
                      target);
}

int64_t qn_store_get_binding(QnStore *store, int64_t job, const char *name)
{
    g_autoptr(QnQuery) query = qn_database_query(
        store->database, "SELECT target FROM bindings WHERE job = ? AND name = ?", "it", job, name);
    return qn_database_next(store->database, query) ? sqlite3_column_int64(query, 0) : 0;
}

void qn_store_put_pin(QnStore *store, QnPinRow pin)
{
    qn_database_write(store->database, "INSERT OR IGNORE INTO pins VALUES (?, ?)", "tt", pin.dataset,
                      pin.selector);
}

void qn_store_drop_pin(QnStore *store, QnPinRow pin)
{
    qn_database_write(store->database,
                      "DELETE FROM pins WHERE dataset = ?1 AND (?2 IS NULL OR selector = ?2)", "tt",
                      pin.dataset, pin.selector);
}

bool qn_store_list_pins(QnStore *store, QnArena *arena, GArray *rows, GError **error)
{
    g_autoptr(QnQuery) query = qn_database_query(store->database, "SELECT dataset, selector FROM pins", "");
    while (qn_database_next(store->database, query)) {
        QnPinRow row = {qn_arena_text(arena, qn_row_text(query, 0)),
                        qn_arena_text(arena, qn_row_text(query, 1))};
        g_array_append_val(rows, row);
    }
    return qn_database_check(store->database, error);
}
