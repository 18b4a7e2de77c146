/* Runs one device's tasks, one at a time, oldest first among those whose program is compiled. It keeps a
 * warm worker for each backend that has been used, and replaces one that a job has spent. Main loop only. */
#pragma once

#include "compiler.h"
#include "task.h"

typedef struct QnRunner QnRunner;

/* All three outlive it. */
QnRunner *qn_runner_new(const QnHome *home, QnCompiler *compiler, const QnInventory *inventory);
void qn_runner_free(QnRunner *runner);

/* Takes over a task whose order is for one of this device's targets. */
void qn_runner_add(QnRunner *runner, QnTask *task);
/* Acts on a CANCEL or SNAPSHOT_TAKEN message, if its task is here. */
void qn_runner_handle(QnRunner *runner, const QnMessage *message);
