/* Which files a worker can open, by Landlock. */
#pragma once

#include "sandbox.h"

bool qn_files_can_confine(void);
/* The process has no_new_privs. */
bool qn_files_confine(const QnSandbox *sandbox, GError **error);
