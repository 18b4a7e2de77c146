/* Where the gateway listens, and which names stand for this machine alone. */
#pragma once

#include "arena.h"
#include "error.h"

#include <netdb.h>

/* The value of --listen. The result lives in `arena`. */
const struct addrinfo *qn_address_resolve(const char *text, QnArena *arena, GError **error);
bool qn_address_is_loopback(const struct sockaddr *address);
/* For HOST[:PORT], without looking the name up. */
bool qn_host_is_loopback(const char *authority, QnArena *arena);
