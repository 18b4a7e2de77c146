/* The sizes of a CUDA launch, held to CUDA's limits, so that a job behaves alike wherever it runs. */
#pragma once

#include "backend/backend.h"

/* What a kernel adds to its device's limits. It lasts as long as the kernel, to remember a choice of block.
 */
typedef struct {
    const char *name;
    uint64_t max_threads, static_shared_bytes;
    uint64_t chosen_for[3], chosen_block[3]; /* start zeroed */
} QnGridRules;

typedef struct {
    uint32_t blocks[3], threads[3], shared_bytes;
} QnGrid;

/* Chooses a block where the launch has none. Fails with QN_BAD_LAUNCH. */
bool qn_grid_of(const QnDeviceInfo *info, QnGridRules *rules, const QnLaunch *launch, QnGrid *grid,
                GError **error);
