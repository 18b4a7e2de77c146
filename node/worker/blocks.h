/* The blocks that this worker keeps on its device from one job to the next. The agent's ledger decides when
 * one goes. On a device that shares the node's memory, a block is a read-only view of the agent's copy. One
 * thread. */
#pragma once

#include "run.h"

/* The block's memory, which is loaded from `bytes` if it is not there yet. The device is idle. */
QnMemory *qn_blocks_load(QnRun *run, int64_t id, const QnExtent *bytes, GError **error);
/* The block on the node, where a write faults, at least until the job ends. The device is idle. */
void *qn_blocks_view(QnRun *run, int64_t id, const QnExtent *bytes, GError **error);
bool qn_blocks_has(const QnWorker *worker, int64_t id);
/* Takes over memory from memory_new as a new block. */
void qn_blocks_adopt(QnRun *run, int64_t id, QnMemory *memory);
/* Between jobs. */
void qn_blocks_forget(QnWorker *worker, int64_t id);
