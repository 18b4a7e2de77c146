/* Runs blocks on the calling thread: decides, each time its fibers have all stopped, which may go on. */
#pragma once

#include "region.h"

/* Runs the region's block, whose fibers have been started, to its end. The error is QN_KERNEL_FAULT. */
bool qn_schedule_threads(QnRegion *region, uint32_t n_threads, GError **error);
/* The same for a run of blocks that the first fiber goes through alone. */
bool qn_schedule_rows(QnRegion *region, GError **error);
