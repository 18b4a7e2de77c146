#include "http/guard.h"

#include <arpa/inet.h>
#include <string.h>

static bool is_loopback_v4(struct in_addr address)
{
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool qn_address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return is_loopback_v4(((const struct sockaddr_in *)address)->sin_addr);
}

const char *qn_split_host(const char *text, QnArena *arena, const char **port)
{
    const char *colon = strrchr(text, ':');
    *port = colon && !strchr(colon, ']') ? colon + 1 : NULL;
    size_t length = *port ? (size_t)(colon - text) : strlen(text);
    size_t brackets = length >= 2 && text[0] == '[' && text[length - 1] == ']';
    return qn_arena_copy(arena, text + brackets, length - 2 * brackets);
}

static bool names_loopback(const char *authority, QnArena *arena)
{
    const char *port, *host = qn_split_host(authority, arena, &port);
    struct in_addr v4;
    struct in6_addr v6;
    return g_ascii_strcasecmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &v4) == 1 && is_loopback_v4(v4)) ||
           (inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

/* Through digests, so that the time taken tells nothing of the token, not even its length. */
static bool same_secret(const char *given, const char *token)
{
    QnDigest a = qn_digest((QnBytes){given, strlen(given)}), b = qn_digest((QnBytes){token, strlen(token)});
    uint8_t difference = 0;
    for (size_t i = 0; i < sizeof a.bytes; i++)
        difference |= a.bytes[i] ^ b.bytes[i];
    return difference == 0;
}

static bool check_token(const QnRequest *request, const char *token, GError **error)
{
    static const char scheme[] = "Bearer ";
    const char *given = qn_request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!given || g_ascii_strncasecmp(given, scheme, strlen(scheme)) != 0)
        return qn_fail(error, QN_UNAUTHORIZED,
                       "this gateway needs its token: send the header \"Authorization: Bearer TOKEN\"");
    given += strlen(scheme);
    return same_secret(given + strspn(given, " "), token) ||
           qn_fail(error, QN_UNAUTHORIZED, "the token is not the one in the gateway's --token-file");
}

bool qn_guard_check(const QnRequest *request, const char *token, GError **error)
{
    if (token)
        return (request->route && request->route->is_open) || check_token(request, token, error);

    static const char scheme[] = "http://";
    const char *host = qn_request_header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = qn_request_header(request, MHD_HTTP_HEADER_ORIGIN);
    if (host && !names_loopback(host, request->arena))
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
