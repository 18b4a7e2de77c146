/* Who may ask. With a token, whoever holds it. Without one the gateway listens only on loopback, and refuses
 * what a web page could send there: a foreign Origin, or a Host that was rebound to this machine. */
#pragma once

#include "http/request.h"

#include <sys/socket.h>

/* `token` is NULL if there is none. */
bool qn_guard_check(const QnRequest *request, const char *token, GError **error);

bool qn_address_is_loopback(const struct sockaddr *address);

/* Splits HOST[:PORT], and takes the brackets off an IPv6 address. The port is NULL if there is none. */
const char *qn_split_host(const char *text, QnArena *arena, const char **port);
