/* Moves whole arrays between the node's shared memory and a device that has memory of its own. Where the
 * backend has pinned memory, a large one goes through it in chunks, which several threads fill or empty while
 * the device copies their neighbour. Each call returns with the device idle. One thread. */
#pragma once

#include "run.h"

bool qn_bus_copy_in(QnWorker *worker, QnMemory *to, const QnExtent *from, GError **error);
bool qn_bus_copy_out(QnWorker *worker, QnBlob *to, QnMemory *from, uint64_t size_bytes, GError **error);
