/* Compiles C programs with the node's `cc`, for the node's own CPU, into a shared object. */
#pragma once

#include "backend/artifact.h"
#include "job/program.h"

/* Text that differs wherever compiling could give different code. NULL without a working compiler. */
const char *qn_c_toolchain(QnArena *arena);

/* As QnBackend's `compile`. The artifact's code is the shared object. */
bool qn_c_compile(const QnProgram *program, const char *folder, QnArena *arena, QnArtifact *artifact,
                  GError **error);
