/* Hands a launch's arguments to the driver, checking them against the device's limits. */
#pragma once

#include "backend/opencl/kernel.h"

/* Sets only those that differ from the kernel's last launch. */
bool qn_cl_arguments_bind(QnKernel *kernel, const QnArgument *arguments, GError **error);

/* The size of all the memory that they point into. */
uint64_t qn_cl_arguments_memory_bytes(const QnKernel *kernel, const QnArgument *arguments);
