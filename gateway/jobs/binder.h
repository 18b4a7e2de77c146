/* Holds a job until the jobs that it depends on have succeeded and its URLs have been fetched, and then has
 * it parsed again with all its inputs known. Main loop only. */
#pragma once

#include "jobs/resolver.h"

typedef struct QnBinder QnBinder;

/* Both get the resolver's context. */
typedef struct {
    /* The record's job is now complete, or it must fail with `error`. */
    void (*on_bound)(QnRecord *record, const GError *error, void *context);
    /* It has new bindings to save. */
    void (*on_change)(QnRecord *record, bool is_urgent, void *context);
} QnBinderOwner;

/* The resolver outlives it. */
QnBinder *qn_binder_new(const QnResolver *resolver, QnBinderOwner owner);
/* Those that still wait are left as they are, for the next gateway. */
void qn_binder_free(QnBinder *binder);

/* For an accepted record that is not bound. `on_bound` follows, perhaps at once, unless it is withdrawn. */
void qn_binder_add(QnBinder *binder, QnRecord *record);
void qn_binder_withdraw(QnRecord *record);
/* What it waits for. The caller frees it. */
char *qn_binder_explain(const QnRecord *record);

/* For a record that is about to be dispatched: has the outputs that other jobs wait for stay where they are
 * made. */
void qn_binder_keep_outputs(const QnBinder *binder, QnRecord *record);
/* For each record as it stops being live. Those that wait for it hear of that from the main loop. */
void qn_binder_note_end(QnBinder *binder, QnRecord *record);
