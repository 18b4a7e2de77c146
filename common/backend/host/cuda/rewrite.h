/* Turns what CUDA adds to C++ into plain C++ over the headers in kernels/include. */
#pragma once

#include "outline.h"

/* An unused array in a kernel, whose size is the number of threads that its __launch_bounds__ allow. */
#define QN_LAUNCH_BOUND_NAME "quern_launch_bound"

/* Tokens that have been erased stay so. `in_lockstep` prepares the kernels for lockstep.h. */
void qn_rewrite(QnTokens *tokens, const QnOutline *outline, bool in_lockstep, QnArena *arena);

/* For tokens whose brackets do not pair up: only so that the compiler's first error is the real one. */
void qn_rewrite_marks(QnTokens *tokens);

/* Whether what is left of the user's code has anything volatile. */
bool qn_mentions_volatile(const QnTokens *tokens);
