/* A GPU shifts every bit out when the count is the word's width or more, where a CPU would wrap the count
 * round. Programs rely on that in `(1 << n) - 1` and `word << 32 - n`. */
#pragma once

#include "outline.h"

/* Rewrites `a << n` in device code as `a << quern::shift << n`, and `>>` likewise. */
void qn_shifts_saturate(QnTokens *tokens, const QnOutline *outline);
