/* The variables that a worker gets. */
#pragma once

#include "share.h"

/* `folder` is its scratch folder. Free with g_strfreev. */
char **qn_worker_environment(const char *folder, const QnShare *share, const cpu_set_t *cores);
