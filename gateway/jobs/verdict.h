/* How a job's results compare with those of its reference. */
#pragma once

#include "job/verify.h"
#include "jobs/record.h"

typedef struct QnVerdict QnVerdict;

/* Both have ended. It takes its own hold on their arrays. */
QnVerdict *qn_verdict_new(const QnRecord *record, const QnRecord *reference);
void qn_verdict_free(QnVerdict *verdict);

/* The slow part, for any thread. */
void qn_verdict_compare(QnVerdict *verdict);
/* Cuts that short, for a verdict that will not be applied. */
void qn_verdict_abandon(QnVerdict *verdict);
/* Gives a record that has succeeded its `verify`, and fails it unless all its results matched. */
void qn_verdict_apply(const QnVerdict *verdict, QnRecord *record, const QnRecord *reference);
