/* Compiles ISPC programs with the node's `ispc`, for its CPU's widest vectors, and links them with any C
 * files among their mains into one shared object. */
#pragma once

#include "../build.h"

/* As qn_c_toolchain. NULL without both compilers. */
const char *qn_ispc_toolchain(QnArena *arena);

/* A QnBuilder. */
bool qn_ispc_build(QnBuild *build, QnImage *image, QnArtifact *artifact, GError **error);
