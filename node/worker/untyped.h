/* The signature of a function in a native module, which has none of its own: a step's arguments imply it. */
#pragma once

#include "run.h"

/* It lives in the run's arena. */
const QnSignature *qn_untyped_signature(QnRun *run, const QnKernelStep *step);
