/* What the store's own files share: its state, and how arrays lie in rows. */
#pragma once

#include "store/store.h"

struct QnStore {
    int lock_fd;
    QnDatabase *database;
    QnFiles *files;
    GPtrArray *dropped; /* the names of files that have lost a row in this transaction */
    char *reserve_path;
    bool is_full;
};

const char *qn_row_text(QnQuery *query, int column);
QnBytes qn_row_bytes(QnQuery *query, int column, QnArena *arena);
/* From the columns `file` and `bytes`. */
QnExtent qn_row_extent(const QnStore *store, QnQuery *query, int column, uint64_t size_bytes, QnArena *arena);
/* From the columns `dtype` and `shape`. It has no bytes yet. */
QnArray qn_row_array(QnQuery *query, int column);

/* The values of those columns. */
const char *qn_row_file_of(const QnExtent *extent);
QnBytes qn_row_bytes_of(const QnExtent *extent);
QnBytes qn_row_shape_of(const QnArray *array);

/* Steps to the query's first row; QN_NOT_FOUND if it has none. */
bool qn_row_find(QnStore *store, QnQuery *query, const char *what, GError **error);
/* Has the files that a query of one id selects removed after the commit, unless rows still name them. */
void qn_row_note_files(QnStore *store, const char *sql, int64_t id);
