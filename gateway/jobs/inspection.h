/* Finds out what kernels a program has, and what they take, by having it compiled. Main loop only. */
#pragma once

#include "backend/artifact.h"
#include "jobs/dispatch.h"

/* Has either the error, or an artifact without code, which is in the record's arena. */
typedef void (*QnInspected)(const QnArtifact *artifact, const GError *error, void *context);

/* The record's job has a program, and its steps only name templates. `done` is called once, perhaps before
 * this returns, and the record lives until then. Once `*has_hung_up`, kernels are no longer tried one by one.
 */
void qn_inspect(QnCluster *cluster, const QnDispatch *dispatch, QnRecord *record, const bool *has_hung_up,
                QnInspected done, void *context);
