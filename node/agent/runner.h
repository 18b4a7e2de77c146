/* Runs one device's tasks, one at a time, oldest first among those that have their program and their arrays.
 * The others get theirs meanwhile. It keeps a seat for each backend. Main loop only. */
#pragma once

#include "compiler.h"
#include "supply.h"

typedef struct QnRunner QnRunner;

/* What a node's runners share. It outlives them. */
typedef struct {
    const QnInventory *inventory;
    QnCompiler *compiler;
    QnLedger *ledger;
    QnSupply *supply;
    /* A task has ended, so that any runner's may now have room. */
    void (*on_release)(void *context);
    void *context;
} QnWorkshop;

/* Dry runs have runners of their own, whose workers hold no blocks. */
QnRunner *qn_runner_new(const QnWorkshop *workshop, const QnHome *home, bool is_for_dry_runs);
void qn_runner_free(QnRunner *runner);

/* Takes over a task whose order is for one of this device's targets. */
void qn_runner_add(QnRunner *runner, QnTask *task);
bool qn_runner_has_waiting(const QnRunner *runner);
/* NULL if the task is not here. */
QnTask *qn_runner_find(const QnRunner *runner, uint64_t ticket);
/* Acts on a CANCEL, RECALL or SNAPSHOT_TAKEN message for a task that is here. */
void qn_runner_handle(QnTask *task, const QnMessage *message);
/* Gets the waiting tasks what they lack, and starts the first that lacks nothing. */
void qn_runner_advance(QnRunner *runner);

void qn_runner_unload(QnRunner *runner, int64_t block, QnBackendId backend);
