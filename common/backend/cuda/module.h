/* A cubin on the GPU. One whose variables a job may have changed is unloaded after that job and loaded again
 * for the next, which renews even those that have no name, and meanwhile frees their memory. */
#pragma once

#include "device.h"

QnModule *qn_cu_module_load(QnDevice *device, const QnArtifact *artifact, GError **error);
void qn_cu_module_free(QnModule *module);
QnKernel *qn_cu_module_kernel(QnModule *module, const QnSignature *signature, GError **error);
bool qn_cu_module_symbol(QnModule *module, const char *name, QnSymbol *symbol, GError **error);

/* The table's device_reset. */
bool qn_cu_reset_modules(QnDevice *device);
