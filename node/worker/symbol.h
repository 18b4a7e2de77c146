/* The symbol step: a copy between a buffer and a variable of the job's program or, if that has none of the
 * name, of its host program. Errors point within the step. */
#pragma once

#include "run.h"

/* Only that there is such a variable, and that the buffer as declared fits it. */
bool qn_symbol_check(QnRun *run, const QnStep *step, GError **error);
bool qn_symbol_run(QnRun *run, const QnStep *step, GError **error);
