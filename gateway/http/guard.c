#include "http/guard.h"

#include "http/token.h"

#include <string.h>

static bool check_token(const QnRequest *request, const char *token, GError **error)
{
    static const char scheme[] = "Bearer ";
    const char *given = qn_request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!given || g_ascii_strncasecmp(given, scheme, strlen(scheme)) != 0)
        return qn_fail(error, QN_UNAUTHORIZED,
                       "this gateway needs its token: send the header \"Authorization: Bearer TOKEN\"");
    given += strlen(scheme);
    return qn_token_matches(given + strspn(given, " "), token) ||
           qn_fail(error, QN_UNAUTHORIZED, "the token is not the one in the gateway's --token-file");
}

bool qn_guard_check(const QnRequest *request, GError **error)
{
    const char *token = request->http->config->token;
    if (token)
        return (request->route && request->route->is_open) || check_token(request, token, error);

    const char *scheme = request->http->config->tls ? "https://" : "http://";
    const char *host = qn_request_header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = qn_request_header(request, MHD_HTTP_HEADER_ORIGIN);
    if (host && !qn_host_is_loopback(host, request->arena))
        return qn_fail(
            error, QN_FORBIDDEN,
            "without --token-file the gateway answers only to localhost or a loopback address, not to the "
            "Host \"%.128s\"",
            host);
    if (origin &&
        !(host && g_str_has_prefix(origin, scheme) && g_ascii_strcasecmp(origin + strlen(scheme), host) == 0))
        return qn_fail(error, QN_FORBIDDEN,
                       "without --token-file the gateway refuses requests from other web pages, such as the "
                       "Origin \"%.128s\"",
                       origin);
    return true;
}
