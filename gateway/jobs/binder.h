/* Binds a job's references: datasets as it is submitted, and URLs afterwards, while the job is queued. Main
 * loop only. */
#pragma once

#include "jobs/record.h"

typedef struct QnBinder QnBinder;

/* The record's job is now complete, or it must fail with `error`. */
typedef void (*QnBound)(QnRecord *record, const GError *error, void *context);

QnBinder *qn_binder_new(const QnConfig *config, QnStore *store, QnCatalog *catalog, QnBound on_bound,
                        void *context);
/* Those that still wait are left as they are, for the next gateway. */
void qn_binder_free(QnBinder *binder);

/* For a record that has not been checked yet. A new one is refused what it could never be bound to. */
bool qn_binder_bind_new(const QnBinder *binder, QnRecord *record, GError **error);
void qn_binder_bind_stored(const QnBinder *binder, QnRecord *record);

/* For an accepted record that is not bound. `on_bound` follows later, unless it is withdrawn. */
void qn_binder_add(QnBinder *binder, QnRecord *record);
void qn_binder_withdraw(QnRecord *record);
/* What it waits for. The caller frees it. */
char *qn_binder_explain(const QnRecord *record);
