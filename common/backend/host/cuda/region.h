/* The memory in which one OS thread runs blocks: its QnBlock, fibers, dynamic shared memory and stacks. A
 * region is used by one thread at a time. Regions are made, grown and freed by one thread only. */
#pragma once

#include "error.h"
#include "quern/block.h"

/* As much as the largest GPUs have. */
enum { QN_MAX_SHARED_BYTES = 227 << 10 };

typedef struct {
    QnBlock block;
    QnFiber fibers[QN_MAX_BLOCK_THREADS];
    uint32_t n_stacks, n_mapped_guards;
} QnRegion;

QnRegion *qn_region_new(GError **error);
void qn_region_free(QnRegion *region);

/* Gives the first fibers stacks. Unless it `is_needed`, it declines to take the process near the system's
 * limit on mappings. */
bool qn_region_grow(QnRegion *region, uint32_t n_stacks, bool is_needed, GError **error);
/* What it keeps resident after kernels that make ordinary use of their stacks. */
uint64_t qn_region_usual_bytes(const QnRegion *region);

/* Has the fiber of that rank begin afresh at `entry` when it is next resumed. */
void qn_region_start_fiber(QnRegion *region, uint32_t rank, void (*entry)(QnFiber *self));
/* From now on, a stack that overflows on the calling thread is the block's fault, and resumes its scheduler.
 */
void qn_region_enter(QnRegion *region);
