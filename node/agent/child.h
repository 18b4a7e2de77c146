/* A quern-worker process with its channel, its output and a scratch folder of its own. Main loop only. */
#pragma once

#include "quota.h"
#include "share.h"
#include "wire/channel.h"

typedef struct QnChild QnChild;

/* Where children live. It outlives them. */
typedef struct {
    const char *scratch_folder;
    const QnShare *share;
    const cpu_set_t *cores;
    const char *const *marked_paths; /* as in wire/worker.h; ends with NULL */
    uint64_t scratch_bytes, compile_bytes;
    int compile_timeout_s;
} QnHome;

typedef struct {
    QnMessageHandler on_message;
    /* What it wrote to standard output or error. May be NULL. */
    void (*on_output)(QnBytes text, void *context);
    /* The last call, after all its messages and output. `how` ends a sentence: "exited with status 1". The
     * child is freed afterwards, and all that it started has been killed. */
    void (*on_exit)(const char *how, void *context);
} QnChildHandlers;

QnChild *qn_child_start(const QnHome *home, const char *role, QnBackendId backend, uint32_t index,
                        const QnChildHandlers *handlers, void *context, GError **error);

QnChannel *qn_child_channel(QnChild *child);
/* Delivers now the output that has been written so far. */
void qn_child_drain_output(QnChild *child);
/* See QnWorkerStatus. After qn_child_reset_step it is QN_NO_STEP_YET until a step begins. */
#define QN_NO_STEP_YET UINT32_MAX
uint32_t qn_child_step(QnChild *child);
/* For a worker that is idle. */
void qn_child_reset_step(QnChild *child);

/* From now on it is killed if it exceeds `quota`. The agent looks more often while it is busy. */
void qn_child_watch(QnChild *child, const QnQuota *quota, bool is_busy);
/* The error of qn_quota_check for which it was killed, or NULL. */
const GError *qn_child_excess(const QnChild *child);

/* on_exit follows from the main loop. */
void qn_child_kill(QnChild *child);
/* Kills it, waits briefly, and frees it, with no further call to its handlers. */
void qn_child_stop(QnChild *child);
