/* Which system calls a worker can make, by seccomp. */
#pragma once

#include "backend/backend.h"

bool qn_calls_can_confine(void);
/* The process has no_new_privs. */
bool qn_calls_confine(const QnRights *rights, GError **error);
