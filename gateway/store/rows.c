#include "store/rows.h"

#include <string.h>

const char *qn_row_text(QnQuery *query, int column)
{
    return (const char *)sqlite3_column_text(query, column);
}

QnBytes qn_row_bytes(QnQuery *query, int column, QnArena *arena)
{
    const void *data = sqlite3_column_blob(query, column);
    size_t size = (size_t)sqlite3_column_bytes(query, column);
    return (QnBytes){qn_arena_copy(arena, data, size), size};
}

QnExtent qn_row_extent(const QnStore *store, QnQuery *query, int column, uint64_t size_bytes, QnArena *arena)
{
    if (qn_row_text(query, column))
        return (QnExtent){.blob = qn_arena_own(arena, qn_files_find(store->files, qn_row_text(query, column)),
                                               (GDestroyNotify)qn_blob_unref),
                          .size_bytes = size_bytes};
    QnBytes bytes = qn_row_bytes(query, column + 1, arena);
    return (QnExtent){.data = bytes.data, .size_bytes = bytes.size};
}

const char *qn_row_file_of(const QnExtent *extent)
{
    return extent->blob ? qn_files_name(extent->blob) : NULL;
}

QnBytes qn_row_bytes_of(const QnExtent *extent)
{
    return (QnBytes){extent->data, extent->blob ? 0 : extent->size_bytes};
}

void qn_row_note_files(QnStore *store, const char *sql, int64_t id)
{
    g_autoptr(QnQuery) query = qn_database_query(store->database, sql, "i", id);
    while (qn_database_next(store->database, query))
        if (qn_row_text(query, 0))
            g_ptr_array_add(store->dropped, g_strdup(qn_row_text(query, 0)));
}

bool qn_row_find(QnStore *store, QnQuery *query, const char *what, GError **error)
{
    return qn_database_next(store->database, query) ||
           (qn_database_check(store->database, error) &&
            qn_fail(error, QN_NOT_FOUND, "there is no such %s", what));
}

QnArray qn_row_array(QnQuery *query, int column)
{
    const void *dims = sqlite3_column_blob(query, column + 1);
    QnArray array = {.dtype = qn_dtype_named(qn_row_text(query, column)),
                     .shape.n_dims =
                         MIN(sqlite3_column_bytes(query, column + 1) / sizeof(uint64_t), QN_MAX_DIMS)};
    if (dims)
        memcpy(array.shape.dims, dims, array.shape.n_dims * sizeof(uint64_t));
    return array;
}

QnBytes qn_row_shape_of(const QnArray *array)
{
    return (QnBytes){array->shape.dims, array->shape.n_dims * sizeof *array->shape.dims};
}
