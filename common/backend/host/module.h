/* Shared objects loaded into this process, each of which every job finds as if newly loaded. A loader
 * knows which of its modules the current job has used. Not thread-safe. */
#pragma once

#include "backend/backend.h"
#include "cuda/launch.h"
#include "object.h"

typedef struct QnLoader QnLoader;

QnLoader *qn_loader_new(void);
/* Its modules have been freed. */
void qn_loader_free(QnLoader *loader);
/* What the modules used since the last reset could have done to the process; 0 if none was used. */
QnEffects qn_loader_effects(const QnLoader *loader);
/* Gives those modules their first state back. None of their code may be running. */
void qn_loader_reset(QnLoader *loader);

/* These are as in QnBackend. The artifact's code is a coded QnImage. */
QnModule *qn_module_load(QnLoader *loader, const QnArtifact *artifact, GError **error);
void qn_module_free(QnModule *module);
QnKernel *qn_module_kernel(QnModule *module, const QnSignature *signature, GError **error);
bool qn_module_symbol(QnModule *module, const char *name, QnSymbol *symbol, GError **error);

/* Calls a C function, or launches a CUDA kernel as qn_emulator_launch does. */
bool qn_kernel_launch(QnKernel *kernel, const QnLaunch *launch, QnEmulator *emulator, bool *has_used_pool,
                      GError **error);
