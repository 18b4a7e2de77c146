/* Every job, ended or not. Those that have not ended are records in memory, saved in grouped commits; the
 * rest are only in the store. Main loop only. */
#pragma once

#include "jobs/dispatch.h"
#include "jobs/resolver.h"

typedef struct QnJobs QnJobs;

/* Queues again the jobs that the store has and that had not ended. */
QnJobs *qn_jobs_new(const QnConfig *config, QnStore *store, QnCluster *cluster, QnCatalog *catalog,
                    GError **error);
/* Saves all there is to save. The cluster has been stopped, if it was started. */
void qn_jobs_free(QnJobs *jobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnJobs, qn_jobs_free)

QnDispatch *qn_jobs_dispatch(const QnJobs *jobs);
const QnResolver *qn_jobs_resolver(const QnJobs *jobs);

/* The jobs of one request, whose ids follow one another. */
typedef struct {
    int64_t first_id, count;
} QnJobRange;

/* The jobs that a key was first used for, with that digest. Leaves `range` alone if the key is new. */
bool qn_jobs_look_up_key(QnJobs *jobs, const char *key, const QnDigest *digest, QnJobRange *range,
                         GError **error);
/* Accepts all of a submission or none. If `key` has been used for the same request, gives that one's jobs.
 * They are not yet safe: see qn_jobs_secure. The records may be left in another order. */
bool qn_jobs_accept(QnJobs *jobs, QnSubmission *submission, const char *key, QnJobRange *range,
                    GError **error);
/* Calls back, later, when the job is on disk, with those that were accepted together with it. */
void qn_jobs_secure(QnJobs *jobs, int64_t id, QnSynced callback, void *context);
/* Commits now all that has happened so far, so that the store can be read. */
void qn_jobs_flush(QnJobs *jobs);

/* False for a job whose end is stored, and for one that does not exist. */
bool qn_jobs_is_live(const QnJobs *jobs, int64_t id);
/* In no order. */
void qn_jobs_visit_live(const QnJobs *jobs, void (*visit)(const QnRecord *record, void *context),
                        void *context);
bool qn_jobs_exists(QnJobs *jobs, int64_t id, GError **error);
bool qn_jobs_append_document(QnJobs *jobs, int64_t id, GString *out, GError **error);
/* A row's summary, as it is now. */
void qn_jobs_append_summary(QnJobs *jobs, const QnJobRow *row, GString *out);

/* Does nothing to a job that has ended. */
void qn_jobs_cancel(QnJobs *jobs, int64_t id);
bool qn_jobs_delete(QnJobs *jobs, int64_t id, GError **error);

/* The caller's own memory, zeroed but for the first three. */
typedef struct {
    /* Called once: more of the job has been stored, or it is gone. `error` is why it could not be kept. */
    void (*callback)(const GError *error, void *context);
    void *context;
    bool wants_every_event; /* as it happens, and not only its end */
    GList link;
    GQueue *queue;
} QnWatch;

/* For a job that is live. */
void qn_jobs_watch(QnJobs *jobs, int64_t id, QnWatch *watch);
void qn_jobs_unwatch(QnWatch *watch);
