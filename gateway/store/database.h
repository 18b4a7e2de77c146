/* The SQLite database under the store: prepared statements, transactions, and getting commits to disk.
 * Commits do not wait for the disk. A thread syncs the log for many at a time, soon or on request, and does
 * the checkpoints. Main loop only. */
#pragma once

#include "arena.h"
#include "error.h"

#include <sqlite3.h>

typedef struct QnDatabase QnDatabase;

/* `migrations[v]` takes format v to v + 1, and the list ends with NULL. A newer format is refused. The
 * caller syncs the folder. */
QnDatabase *qn_database_open(const char *path, const char *const *migrations, GError **error);
/* Syncs first. */
void qn_database_close(QnDatabase *database);

/* A statement with its parameters bound, reset when it goes out of scope. */
typedef sqlite3_stmt QnQuery;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnQuery, sqlite3_reset)

/* `sql` is a literal. `types` has a letter for each parameter: i for int64_t, t for text or NULL, b for
 * QnBytes. They must outlive the query. */
QnQuery *qn_database_query(QnDatabase *database, const char *sql, const char *types, ...);
/* Whether there is another row. A failure is kept for qn_database_check. */
bool qn_database_next(QnDatabase *database, QnQuery *query);
/* Whether everything since the last check went well. */
bool qn_database_check(QnDatabase *database, GError **error);

/* Writes within a transaction, which it begins if need be. A failure is kept for the commit. Returns how many
 * rows it changed. */
int qn_database_write(QnDatabase *database, const char *sql, const char *types, ...);
/* All of the transaction or none. A commit survives the death of the process. */
bool qn_database_commit(QnDatabase *database, GError **error);

/* Empties the log now, so that the next commits use its room again. */
void qn_database_checkpoint(QnDatabase *database);
/* Room within the file that new rows would use. */
int64_t qn_database_free_bytes(QnDatabase *database);

/* Calls back, later, once all that has been committed would survive a power cut. */
typedef void (*QnSynced)(const GError *error, void *context);
void qn_database_sync(QnDatabase *database, QnSynced callback, void *context);
