/* Gathers a program's kernels and variables from the debug builds of its mains. */
#pragma once

#include "image.h"
#include "unit.h"

typedef struct QnCuCatalog QnCuCatalog;

/* The build's arena owns it. What it gathers goes in `arena`. */
QnCuCatalog *qn_cu_catalog_new(QnCuBuild *build, QnArena *arena);

/* Marks the build's names that this main defines as found. */
void qn_cu_catalog_add(QnCuCatalog *catalog, const QnCubin *debug);

/* Gives the artifact a signature for each kernel that the job names, or the reason why it is unusable, and
 * then one for each other kernel of the user's own. A name that no main declares gets none. */
void qn_cu_catalog_finish(QnCuCatalog *catalog, QnArtifact *artifact, QnCuImage *image);
