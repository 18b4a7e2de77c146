/* A job's buffers. Each is made when it is first needed, and reaches the device only if a step uses it
 * there. Slots follow swaps. Staging is added to the run's costs. */
#pragma once

#include "run.h"

typedef struct QnBuffers QnBuffers;

/* It lives in the run's arena, and makes the run's scope read elements through it. */
QnBuffers *qn_buffers_new(QnRun *run);
/* Gives back all memory. The device is idle. */
void qn_buffers_release(QnBuffers *buffers);

/* The buffer as it is after the steps so far, as memory of that side's processor; NULL if it is empty.
 * `is_written` leaves the other side's copy stale. For the host, the device is idle afterwards. */
bool qn_buffers_on(QnBuffers *buffers, QnSide side, uint16_t slot, bool is_written, QnMemory **memory,
                   GError **error);
/* Says that the step at hand writes all of the buffer and reads none, so that a fill may be left out. */
void qn_buffers_note_overwrite(QnBuffers *buffers, uint16_t slot);
void qn_buffers_swap(QnBuffers *buffers, uint16_t first, uint16_t second);

/* Reads bytes as they are after the steps so far. */
bool qn_buffers_read(QnBuffers *buffers, uint16_t slot, uint64_t offset_bytes, void *to, uint64_t size_bytes,
                     GError **error);
/* The whole buffer, held by `arena`: a blob if it is large. With `is_final` it may be the buffer's own
 * memory, not a copy, so no step may follow. */
bool qn_buffers_fetch(QnBuffers *buffers, uint16_t slot, bool is_final, QnArena *arena, QnArray *array,
                      GError **error);

/* Leaves a buffer on the device as this block, if it can. `bytes` are from its final fetch. */
void qn_buffers_keep(QnBuffers *buffers, uint16_t slot, int64_t block, const QnExtent *bytes);

/* QN_KERNEL_FAULT if a kernel is seen to have written just outside a buffer. The device is idle. */
bool qn_buffers_check_bounds(const QnBuffers *buffers, GError **error);
