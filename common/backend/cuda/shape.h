/* The sizes of a launch, checked against the limits of the GPU and the kernel. */
#pragma once

#include "kernel.h"

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
} QnCuShape;

/* Chooses a block where the launch has none. */
bool qn_cu_shape_of(QnKernel *kernel, const QnLaunch *launch, QnCuShape *shape, GError **error);
