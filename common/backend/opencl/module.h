/* Loaded programs. One with program-scope variables is loaded afresh for each job that uses it. */
#pragma once

#include "backend/opencl/device.h"

QnModule *qn_cl_module_load(QnDevice *device, const QnArtifact *artifact, GError **error);
void qn_cl_module_free(QnModule *module);
QnKernel *qn_cl_module_kernel(QnModule *module, const QnSignature *signature, GError **error);

/* The table's device_reset: modules are all that an OpenCL job can leave changed. */
bool qn_cl_reset_modules(QnDevice *device);
