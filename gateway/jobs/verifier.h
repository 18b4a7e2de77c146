/* Gives jobs with `verify` their second opinion. When one has run, its end is held back while a hidden record
 * runs its reference and a thread compares the results. Main loop only. */
#pragma once

#include "jobs/dispatch.h"

typedef struct QnVerifier QnVerifier;

/* `on_change` is told of each record whose verdict is in. */
QnVerifier *qn_verifier_new(QnDispatch *dispatch,
                            void (*on_change)(QnRecord *, bool is_urgent, void *context), void *context);
/* Those under way are left unfinished, for the next gateway. */
void qn_verifier_free(QnVerifier *verifier);

/* As qn_admission_check, for the reference of a job that has one. */
bool qn_verifier_admit(const QnCluster *cluster, const QnRecord *record, GError **error);

/* Call for each change of a record, before it can be saved. Returns whether the record is a hidden one. */
bool qn_verifier_notice(QnVerifier *verifier, QnRecord *record);
