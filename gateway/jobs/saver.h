/* Gets changed records, and the idempotency keys of new ones, into the store in shared commits. Main loop
 * only.
 */
#pragma once

#include "jobs/dispatch.h"

typedef struct QnSaver QnSaver;

typedef struct {
    QnRecord *(*find_live)(int64_t id, void *context);
    /* For a live record, after each commit of it. An error means that it has never been stored, and will not
     * be. */
    void (*on_commit)(QnRecord *record, const GError *error, void *context);
    void *context;
} QnSaverOwner;

QnSaver *qn_saver_new(QnStore *store, QnDispatch *dispatch, QnSaverOwner owner);
/* Saves nothing more. */
void qn_saver_free(QnSaver *saver);

/* An urgent change is committed when this turn of the main loop ends, and any other within 50 ms. */
void qn_saver_note(QnSaver *saver, QnRecord *record, bool is_urgent);
/* A key shares the first commit of its jobs, and that commit's fate. */
void qn_saver_add_key(QnSaver *saver, const char *key, int64_t first_id, int64_t n_jobs,
                      const QnDigest *digest);
/* A key that has yet to be committed, until it is; else NULL. */
const QnKeyRow *qn_saver_find_key(const QnSaver *saver, const char *key);

/* As qn_jobs_secure and qn_jobs_flush. */
void qn_saver_secure(QnSaver *saver, int64_t id, QnSynced callback, void *context);
void qn_saver_flush(QnSaver *saver);
