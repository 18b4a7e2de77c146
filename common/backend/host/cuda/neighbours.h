/* Finds code that counts on warp lockstep without saying `volatile`: a thread writes `s[lane]`, and goes on
 * to read `s[lane + d]` with no barrier in between. It goes by the spelling alone. To be mistaken costs
 * speed. */
#pragma once

#include "outline.h"

/* Makes each access to such an array a step in lockstep. False if there is none. */
bool qn_neighbours_keep_step(QnTokens *tokens, const QnOutline *outline);
