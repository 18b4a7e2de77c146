/* Gets jobs run: it feeds the placer, sends what that decides, turns the nodes' messages into the records'
 * transitions, and queues a job again when its node is lost. Main loop only. */
#pragma once

#include "cluster/cluster.h"
#include "jobs/record.h"

typedef struct QnDispatch QnDispatch;

/* `on_change` is told of each record that has something new to save, and whether that should not wait. */
QnDispatch *qn_dispatch_new(QnCluster *cluster, QnFiles *files, QnCatalog *catalog,
                            void (*on_change)(QnRecord *, bool is_urgent, void *context), void *context);
/* Sends no more jobs. Those on nodes that are lost from now on are left as they are, for the next gateway. */
void qn_dispatch_stop(QnDispatch *dispatch);
/* Runs the main loop until the files that are being joined or synced have been. */
void qn_dispatch_settle(QnDispatch *dispatch);
void qn_dispatch_free(QnDispatch *dispatch);

/* See qn_placer_preview. */
QnPreview qn_dispatch_preview(const QnDispatch *dispatch, const QnRecord *record);
/* What a queued job waits for. The caller frees it. */
char *qn_dispatch_explain(const QnDispatch *dispatch, const QnRecord *record);

/* The record lives until it has ended. */
void qn_dispatch_add(QnDispatch *dispatch, QnRecord *record);
/* Ends a job wherever it is. An end that has not been stored is replaced. */
void qn_dispatch_end(QnDispatch *dispatch, QnRecord *record, QnState state, const QnResult *result);
