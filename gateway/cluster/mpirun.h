/* One mpirun process, with all that it starts on this host. Main loop only. */
#pragma once

#include "config.h"

typedef struct QnMpirun QnMpirun;

typedef struct {
    const QnConfig *config;
    const char *scratch_folder;
    const char *label; /* for the log */
    uint64_t number;   /* which its link gives when it joins */
    uint32_t part;     /* of this machine, for a local node */
    bool is_quiet;     /* its output has been logged before, and is kept only for qn_mpirun_complaint */
} QnGroupPlan;

/* `on_exit` is called from the main loop if mpirun ends by itself. */
QnMpirun *qn_mpirun_start(const QnGroupPlan *plan, void (*on_exit)(void *context), void *context,
                          GError **error);
/* Kills whatever is left of it, and removes its files. */
void qn_mpirun_free(QnMpirun *mpirun);

void qn_mpirun_set_quiet(QnMpirun *mpirun, bool is_quiet);
/* The first thing that it or a rank complained of, or NULL. */
const char *qn_mpirun_complaint(QnMpirun *mpirun);
