/* What an image's object offers where no debug information describes it: names and sizes, without types. The
 * object is known to be sound, and outlives the results. */
#pragma once

#include "backend/artifact.h"
#include "image.h"

/* Of QnSignature, with only their names. */
GArray *qn_exports_functions(const QnImage *image, QnArena *arena);
/* Adds the variables that the image does not list yet. */
void qn_exports_add_globals(QnImage *image, QnArena *arena);
