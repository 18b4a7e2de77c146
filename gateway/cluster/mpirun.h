/* One mpirun process, with all that it starts on this host. Main loop only. */
#pragma once

#include "cluster/launch.h"

typedef struct QnMpirun QnMpirun;

/* Makes the plan's folder. `on_exit` is called from the main loop if mpirun ends by itself. */
QnMpirun *qn_mpirun_start(const QnLaunchPlan *plan, void (*on_exit)(void *context), void *context,
                          GError **error);
/* Kills whatever is left of it, and removes its folder. */
void qn_mpirun_free(QnMpirun *mpirun);

/* Its output is logged unless it is quiet. */
void qn_mpirun_set_quiet(QnMpirun *mpirun, bool is_quiet);
/* Why it could not start its ranks, as far as its output tells, or NULL. */
const char *qn_mpirun_complaint(QnMpirun *mpirun);
