/* Has one job compiled where it would run, without running or storing it. Main loop only. */
#pragma once

#include "jobs/dispatch.h"

typedef struct {
    QnCluster *cluster;
    const QnDispatch *dispatch;
    QnRecord *record;   /* it gains a placement and a log, and lives until `done` */
    bool lists_kernels; /* see QnOrder */
    /* Called once, perhaps at once, with either a result, which is in the record's arena, or an error. */
    void (*done)(const QnResult *result, const GError *error, void *context);
    void *context;
} QnTrial;

void qn_trial_start(QnTrial trial);
