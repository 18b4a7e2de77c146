/* The headers that CUDA source is compiled against: ours, and stand-ins for the rest of a toolkit's. */
#pragma once

#include "job/program.h"

/* The installed copy of kernels/include. The caller frees it. */
char *qn_headers_folder(void);
/* Differs whenever they do. NULL if they cannot be read. The caller frees it. */
char *qn_headers_digest(void);

/* Writes a stand-in under `folder` for each header of a toolkit that the program names, so that it is found
 * before one that is installed. Appends those of libraries that we lack to `absent`, separated by commas. */
bool qn_headers_stand_in(const QnProgram *program, const char *folder, GString *absent, GError **error);
