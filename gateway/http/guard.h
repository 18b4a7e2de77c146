/* Who may ask. With a token, whoever holds it. Without one the gateway listens only on loopback, and refuses
 * what a web page could send there: a foreign Origin, or a Host that was rebound to this machine. */
#pragma once

#include "http/request.h"

bool qn_guard_check(const QnRequest *request, GError **error);
