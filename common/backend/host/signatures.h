/* Lists the functions of a compiled C program from its debug information. */
#pragma once

#include "backend/artifact.h"
#include "error.h"

/* Fills in the artifact's signatures from its code, a shared object whose sources lay under `folder`. */
bool qn_signatures_read(QnArtifact *artifact, const char *folder, QnArena *arena, GError **error);
