/* Launches CUDA kernels on the CPU: holds them to CUDA's limits, and spreads their blocks over OpenMP's
 * threads. Used from one thread. */
#pragma once

#include "backend/backend.h"
#include "backend/host/image.h"

typedef struct QnEmulator QnEmulator;
typedef struct QnGridKernel QnGridKernel;

/* Sets the limits on a launch. */
void qn_emulator_describe(QnDeviceInfo *info);

QnEmulator *qn_emulator_new(void);
void qn_emulator_free(QnEmulator *emulator);
/* The memory that it keeps between jobs. */
uint64_t qn_emulator_kept_bytes(const QnEmulator *emulator);

/* Both outlive the kernel. */
QnGridKernel *qn_grid_kernel_new(const QnSignature *signature, const QnKernelPlan *plan);
void qn_grid_kernel_free(QnGridKernel *kernel);

/* `entry` is what the program exports under the plan's name. Returns when the kernel has ended, and sets
 * `has_used_pool` if that took more threads than this one. */
bool qn_emulator_launch(QnEmulator *emulator, QnGridKernel *kernel, const void *entry, const QnLaunch *launch,
                        bool *has_used_pool, GError **error);
