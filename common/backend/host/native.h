/* Prebuilt shared objects. Building one only reads it: none of its code runs until a worker loads it. */
#pragma once

#include "build.h"
#include "object.h"

/* As qn_c_toolchain. Every node has it. */
const char *qn_native_toolchain(QnArena *arena);

/* A QnBuilder. */
bool qn_native_build(QnBuild *build, QnImage *image, QnArtifact *artifact, GError **error);

/* Whether unloading it leaves nothing of it behind, which is not known of the libraries that it may bring. */
bool qn_native_unloads_cleanly(Elf *object);
