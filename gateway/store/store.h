/* The data folder: jobs with their inputs, events and arrays. docs/architecture.md describes its format.
 * Writes gather in one transaction until qn_store_commit, which reports any that failed. Main loop only. */
#pragma once

#include "job/parse.h"
#include "store/database.h"
#include "store/files.h"

typedef struct QnStore QnStore;

/* These numbers are stored. */
typedef enum { QN_QUEUED, QN_RUNNING, QN_SUCCEEDED, QN_FAILED, QN_CANCELLED, QN_N_STATES } QnState;
extern const char *const qn_state_names[QN_N_STATES + 1];

/* An output, as opposed to a snapshot. */
enum { QN_FINAL_INDEX = -1 };

typedef struct {
    int64_t id;
    QnState state;
    int64_t attempts, losses;
    const char *summary; /* a JSON object: the job as it is listed */
    const char *details; /* once it has ended: the members that complete that object */
    const char *trace;   /* once it has ended: see jobs/trace.h. Only qn_store_get_trace reads it. */
} QnJobRow;

/* What an Idempotency-Key was first used for. */
typedef struct {
    int64_t first_id, n_jobs;
    QnBytes digest;
} QnKeyRow;

/* Makes the folder if need be, locks it, and clears away what a gateway that was killed left in it. */
QnStore *qn_store_open(const char *folder, GError **error);
void qn_store_close(QnStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnStore, qn_store_close)

QnFiles *qn_store_files(const QnStore *store);

/* Blobs are files of qn_store_files that have been synced. The caller keeps them once they are committed. */
void qn_store_put_job(QnStore *store, const QnJobRow *row);
void qn_store_put_input(QnStore *store, int64_t id, const QnUpload *input);
void qn_store_put_array(QnStore *store, int64_t id, const char *name, int64_t index, const QnArray *array);
void qn_store_put_event(QnStore *store, int64_t id, int64_t event_id, const char *type, const char *data);
void qn_store_put_key(QnStore *store, const char *key, const QnKeyRow *row);
/* Its bindings go too. */
void qn_store_drop_inputs(QnStore *store, int64_t id);
void qn_store_drop_arrays(QnStore *store, int64_t id);
/* The job is gone at once, but one call takes only about QN_DROP_ROWS of its events and arrays. It returns
 * how many. With that many or more it is to be called again, which store/retention.h sees to. */
enum { QN_DROP_ROWS = 256 };
int qn_store_drop_job(QnStore *store, int64_t id);
bool qn_store_commit(QnStore *store, GError **error);
/* QN_NO_SPACE from when a commit has found the disk full until there is room again. Meanwhile commits live on
 * a reserve, and should add no more than they must. */
bool qn_store_check_room(QnStore *store, GError **error);
/* See qn_database_sync. */
void qn_store_sync(QnStore *store, QnSynced callback, void *context);

/* Reads. What is missing is QN_NOT_FOUND, and results live in `arena`. */
bool qn_store_get_job(QnStore *store, int64_t id, QnArena *arena, QnJobRow *row, GError **error);
bool qn_store_has_job(QnStore *store, int64_t id, GError **error);
bool qn_store_get_trace(QnStore *store, int64_t id, QnArena *arena, const char **trace, GError **error);
bool qn_store_get_array(QnStore *store, int64_t id, const char *name, int64_t index, QnArena *arena,
                        QnArray *array, GError **error);
bool qn_store_get_inputs(QnStore *store, int64_t id, QnArena *arena, QnUploads *inputs, GError **error);
bool qn_store_get_key(QnStore *store, const char *key, QnArena *arena, QnKeyRow *row, GError **error);
/* Each is 0 if there is none. */
int64_t qn_store_last_job_id(QnStore *store);
int64_t qn_store_last_event_id(QnStore *store, int64_t id);

/* Appends to `rows`, newest first, up to `limit` QnJobRow without details that are older than `before_id`. A
 * negative `state` allows any. */
bool qn_store_list_jobs(QnStore *store, int state, int64_t before_id, int64_t limit, QnArena *arena,
                        GArray *rows, GError **error);
/* The names of a job's outputs, ending with NULL. */
const char **qn_store_list_outputs(QnStore *store, int64_t id, QnArena *arena);

/* Visits a job's events after `after_id` in order, while `visit` returns true. */
typedef bool (*QnEventVisitor)(int64_t event_id, const char *type, const char *data, void *context);
bool qn_store_visit_events(QnStore *store, int64_t id, int64_t after_id, QnEventVisitor visit, void *context,
                           GError **error);
