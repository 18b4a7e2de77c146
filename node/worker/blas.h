/* BLAS steps, through the library that serves the worker's backend. It is loaded at the first such step. */
#pragma once

#include "run.h"

bool qn_blas_run(QnRun *run, const QnStep *step, GError **error);
