/* Leaves host code out of a CUDA unit. It is never run, so the libraries and the parts of CUDA that it uses
 * need not exist, and no time goes into compiling it. */
#pragma once

#include "outline.h"

/* `wanted` is the set of words in the names that the job uses. With `device_too`, device code that they
 * cannot reach goes as well. */
void qn_prune(QnTokens *tokens, const QnOutline *outline, GHashTable *wanted, bool device_too);
