/* The installed library that tasks.c becomes. */
#pragma once

#include "error.h"

/* The caller frees it. */
char *qn_ispc_library_path(void);
/* Makes it serve every module that is loaded from now on, for the life of the process. */
bool qn_ispc_library_load(GError **error);
