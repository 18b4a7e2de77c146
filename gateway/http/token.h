/* Compares a request's token with the gateway's. */
#pragma once

#include <stdbool.h>

/* The time that it takes does not depend on how much of `given` is right. */
bool qn_token_matches(const char *given, const char *token);
