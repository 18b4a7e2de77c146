/* Words the answer to a name that is not known: the nearest valid one, or else the choices. */
#pragma once

#include <glib.h>

/* `did you mean "outputs"?`, or `expected one of: a, b`. `known` ends with NULL. The caller frees it. */
char *qn_suggest(const char *unknown, const char *const *known);
