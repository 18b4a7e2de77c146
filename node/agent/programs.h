/* Gets a task its programs: from its worker, from the cache, or from a compiler. Only the last needs their
 * source, so only then is the gateway asked for it. Main loop only. */
#pragma once

#include "compiler.h"
#include "seat.h"
#include "task.h"

/* One of the task's programs has been compiled, or cannot be. An error points at that program. */
typedef void (*QnProgramNews)(QnTask *task, const GError *error);

/* Whether all are at hand. Any others are now on their way, and `on_news` is called for each. */
bool qn_programs_obtain(QnTask *task, QnCompiler *compiler, const QnInventory *inventory, const QnSeat *seat,
                        QnProgramNews on_news);
/* Sends the worker those that it lacks. */
void qn_programs_hand_over(const QnTask *task, QnSeat *seat);
/* For each task, at its end. */
void qn_programs_withdraw(QnTask *task, QnCompiler *compiler);
