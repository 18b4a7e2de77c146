/* The node's nvcc: where it is, what it can compile for, and running it. Any thread may call these. */
#pragma once

#include "arena.h"
#include "backend/toolchain/toolchain.h"

/* The architecture of a compute capability as nvcc spells it, with the instructions that only it has. */
const char *qn_nvcc_architecture(int major, int minor, QnArena *arena);

/* The versions of nvcc and of its preprocessor. QN_UNSUPPORTED if the node lacks either. */
const char *qn_nvcc_version(QnArena *arena, GError **error);
/* False for a GPU that is older or newer than the toolkit knows. */
bool qn_nvcc_knows(int major, int minor);

/* Starts a command that makes a cubin. nvcc hands its arguments to a shell, so none may be a user's text. */
GStrvBuilder *qn_nvcc_command(const char *architecture, const char *cubin);
