/* A kernel or host step bound to its kernel: checked once, then launched any number of times. */
#pragma once

#include "run.h"

typedef struct QnCall QnCall;

/* It lives in the run's arena. Errors here and below point within the step. */
QnCall *qn_call_new(QnRun *run, const QnStep *step, GError **error);

/* Works out the sizes and arguments as they are now, stages the buffers, and queues the kernel. */
bool qn_call_launch(QnCall *call, GError **error);
/* Checks the work-groups, and those numbers that `scope` knows, without launching. */
bool qn_call_foresee(const QnCall *call, const QnLaunch *launch, const QnScope *scope, GError **error);
