/* Compiles C programs with the node's `cc`, for the node's own CPU, into a shared object. */
#pragma once

#include "build.h"

/* Text that differs wherever compiling could give different code. NULL without a working compiler. */
const char *qn_c_toolchain(QnArena *arena);

/* A QnBuilder. */
bool qn_c_build(QnBuild *build, QnImage *image, QnArtifact *artifact, GError **error);
