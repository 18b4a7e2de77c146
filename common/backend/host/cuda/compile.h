/* Compiles CUDA programs with the node's `g++`, for the node's own CPU, into a shared object. */
#pragma once

#include "backend/host/build.h"

/* Text that differs wherever compiling could give different code. NULL without g++ or our headers. */
const char *qn_cuda_toolchain(QnArena *arena);

/* A QnBuilder. */
bool qn_cuda_build(QnBuild *build, QnImage *image, QnArtifact *artifact, GError **error);
