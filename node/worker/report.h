/* What a running job tells the gateway: progress, snapshots and outputs. */
#pragma once

#include "run.h"

typedef struct QnReport QnReport;

/* It lives in the run's arena. */
QnReport *qn_report_new(QnRun *run);

/* Sent a few times a second at most. */
void qn_report_progress(QnReport *report, QnProgress progress);
/* Waits while too much that was sent before has not yet been stored. */
bool qn_report_snapshot(QnReport *report, uint16_t slot, GError **error);
/* The outputs and saves, which are only queued, to go with the result. Those that the order keeps become
 * blocks. */
bool qn_report_results(QnReport *report, GError **error);
