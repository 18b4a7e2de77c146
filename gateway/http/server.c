#include "http/server.h"

#include "background.h"
#include "http/body.h"
#include "http/connections.h"
#include "http/guard.h"
#include "http/routes.h"
#include "service.h"

#include <netdb.h>
#include <poll.h>
#include <unistd.h>

enum {
    SPARE_CONNECTIONS = 16, /* for those that are accepted before the idle ones they replace have closed */
    HANG_UP_CHECK_MS = 1000,
    IDLE_TIMEOUT_S = 60,
    CONNECTION_BYTES = 128 * 1024, /* half of it is the size of an upload's reads */
    N_PARSER_THREADS = 4,
    FAREWELL_MS = 1000,
};
/* A client that sends all its body before it reads would never see a refusal, so this much is read first. */
#define MAX_DISCARDED_BYTES ((uint64_t)1 << 30)

struct QnServer {
    GSource source;
    GPollFD poll;
    const QnConfig *config;
    QnHttp http;
    struct MHD_Daemon *daemon;
    QnConnections connections;
    guint hang_up_timer;
    char *url;
};

static bool expects_quick_answer(const QnRequest *request)
{
    const char *length = qn_request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return qn_request_header(request, MHD_HTTP_HEADER_EXPECT) ||
           (length && g_ascii_strtoull(length, NULL, 10) > MAX_DISCARDED_BYTES);
}

static QnRequest *begin(QnServer *server, struct MHD_Connection *connection, const char *method,
                        const char *path)
{
    QnArena *arena = qn_arena_new();
    QnRequest *request = qn_arena_array(arena, QnRequest, 1);
    *request =
        (QnRequest){.http = &server->http, .connection = connection, .arena = arena, .link.data = request};
    g_queue_push_tail_link(&server->http.requests, &request->link);
    qn_connections_set_idle(&server->connections, connection, false);

    g_autoptr(GError) error = NULL;
    g_autoptr(GError) denial = NULL;
    const char *allowed;
    if (qn_routes_match(request, method, path, &allowed, &error) && request->route->body)
        request->body = qn_body_new(request, &error);
    if (!qn_guard_check(request, server->config->token, &denial) || error)
        qn_reply_error(request, denial ? denial : error);
    if (request->status == MHD_HTTP_METHOD_NOT_ALLOWED)
        qn_reply_header(request, MHD_HTTP_HEADER_ALLOW, allowed);
    return request;
}

static bool take_data(QnRequest *request, const char *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    if (request->response || !request->body)
        request->discarded_bytes += size;
    else if (!qn_body_feed(request->body, data, size, &error))
        qn_reply_error(request, error);
    return request->discarded_bytes <= MAX_DISCARDED_BYTES;
}

static void handle(QnRequest *request)
{
    request->is_handled = true;
    if (request->http->is_stopping) {
        g_autoptr(GError) error = g_error_new(QN_ERROR, QN_UNAVAILABLE, "the gateway is stopping");
        qn_reply_error(request, error);
    } else {
        request->route->handle(request);
    }
}

/* Called with the headers, with each piece of the body, at its end, and after each resumption. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED, const char *data,
                                  size_t *size, void **slot)
{
    QnRequest *request = *slot;
    if (!request) {
        request = *slot = begin(context, connection, method, path);
        if (!request->response || !expects_quick_answer(request))
            return MHD_YES;
    } else if (*size > 0) {
        bool ok = take_data(request, data, *size);
        *size = 0;
        return ok ? MHD_YES : MHD_NO;
    }
    if (!request->response && !request->is_handled)
        handle(request);
    if (request->response)
        return MHD_queue_response(connection, request->status, request->response);
    qn_request_suspend(request);
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode how G_GNUC_UNUSED)
{
    QnServer *server = context;
    QnRequest *request = g_steal_pointer(slot);
    if (!request)
        return;
    qn_connections_set_idle(&server->connections, connection, true);
    g_queue_unlink(&server->http.requests, &request->link);
    g_clear_pointer(&request->response, MHD_destroy_response);
    qn_arena_free(request->arena);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode what)
{
    QnServer *server = context;
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
        qn_connections_add(&server->connections, connection, slot);
        return;
    }
    /* A daemon that was at its limit listens again only when it next runs. */
    server->http.must_run |= server->connections.count > server->connections.limit;
    qn_connections_remove(&server->connections, slot);
}

/* The daemon does not watch a suspended connection, and overlooks a hang-up that comes together with some of
 * a body. Looking now and then costs a short request nothing. */
static gboolean check_hang_ups(void *context)
{
    for (GList *link = ((QnServer *)context)->http.requests.head; link; link = link->next) {
        QnRequest *request = link->data;
        struct pollfd peer = {.fd = qn_connection_fd(request->connection), .events = POLLRDHUP};
        if (poll(&peer, 1, 0) != 1)
            continue;
        request->has_hung_up = true;
        if (request->hurry)
            request->hurry(request->hurry_context);
        else if (!request->is_handled)
            shutdown(peer.fd, SHUT_RD); /* it discards nothing, and has the daemon read on to the end */
    }
    return G_SOURCE_CONTINUE;
}

static gboolean prepare(GSource *source, int *timeout_ms)
{
    QnServer *server = (QnServer *)source;
    MHD_UNSIGNED_LONG_LONG due_ms;
    *timeout_ms = MHD_get_timeout(server->daemon, &due_ms) == MHD_YES ? (int)MIN(due_ms, INT_MAX) : -1;
    return *timeout_ms == 0 || server->http.must_run;
}

static gboolean check(GSource *source)
{
    return ((QnServer *)source)->poll.revents != 0;
}

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    QnServer *server = (QnServer *)source;
    server->http.must_run = false;
    MHD_run(server->daemon);
    return G_SOURCE_CONTINUE;
}

static int listen_at(const struct addrinfo *address, const QnConfig *config, GError **error)
{
    if (!config->token && !qn_address_is_loopback(address->ai_addr)) {
        qn_fail(error, QN_FORBIDDEN,
                "%s is not loopback, and whoever reaches the gateway can run code; give it a token with "
                "--token-file",
                config->listen);
        return -1;
    }
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    qn_fail_errno(error, "cannot listen at %s", config->listen);
    if (fd >= 0)
        close(fd);
    return -1;
}

static int open_socket(const QnConfig *config, char **url, GError **error)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    const char *port, *host = qn_split_host(config->listen, arena, &port);
    if (!port || !*host || !g_ascii_string_to_unsigned(port, 10, 0, UINT16_MAX, NULL, NULL)) {
        qn_fail(error, QN_BAD_REQUEST, "--listen takes HOST:PORT, such as 127.0.0.1:8080, not \"%s\"",
                config->listen);
        return -1;
    }
    struct addrinfo *address;
    int status = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    if (status != 0) {
        qn_fail(error, QN_BAD_REQUEST, "cannot listen at %s: %s", config->listen, gai_strerror(status));
        return -1;
    }
    int fd = listen_at(address, config, error);
    char chosen[NI_MAXSERV] = "";
    if (fd >= 0 && getsockname(fd, address->ai_addr, &address->ai_addrlen) == 0)
        getnameinfo(address->ai_addr, address->ai_addrlen, NULL, 0, chosen, sizeof chosen, NI_NUMERICSERV);
    freeaddrinfo(address);
    *url = g_strdup_printf("http://%.*s%s", (int)(port - config->listen), config->listen, chosen);
    return fd;
}

QnServer *qn_server_start(const QnConfig *config, const QnServices *services, GError **error)
{
    static GSourceFuncs functions = {.prepare = prepare, .check = check, .dispatch = dispatch};
    g_autofree char *url = NULL;
    int fd = open_socket(config, &url, error);
    if (fd < 0)
        return NULL;
    QnServer *server = (QnServer *)g_source_new(&functions, sizeof *server);
    server->connections = qn_connections_init();
    // clang-format off
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fd,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_CONNECTION_LIMIT, server->connections.limit + SPARE_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_S,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_END);
    // clang-format on
    if (!server->daemon) {
        qn_fail_errno(error, "cannot start the HTTP server");
        g_source_unref(&server->source);
        return NULL;
    }
    server->config = config;
    server->url = g_steal_pointer(&url);
    server->http = (QnHttp){.services = *services, .background = qn_background_new(N_PARSER_THREADS)};
    server->poll = (GPollFD){.fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                             .events = G_IO_IN};
    qn_service_attach(&server->source, &server->poll);
    server->hang_up_timer = g_timeout_add(HANG_UP_CHECK_MS, check_hang_ups, server);
    return server;
}

const char *qn_server_url(const QnServer *server)
{
    return server->url;
}

void qn_server_stop(QnServer *server)
{
    server->http.is_stopping = true;
    close(MHD_quiesce_daemon(server->daemon));
    g_clear_pointer(&server->http.background, qn_background_free);
    for (GList *link = server->http.requests.head; link; link = link->next) {
        QnRequest *request = link->data;
        if (request->hurry)
            request->hurry(request->hurry_context);
    }
}

static bool any_waits(const QnServer *server)
{
    for (const GList *link = server->http.requests.head; link; link = link->next)
        if (((const QnRequest *)link->data)->is_suspended)
            return true;
    return server->http.must_run;
}

static gboolean on_farewell_over(void *context)
{
    *(guint *)context = 0;
    return G_SOURCE_REMOVE;
}

void qn_server_free(QnServer *server)
{
    guint timer = g_timeout_add(FAREWELL_MS, on_farewell_over, &timer);
    while (any_waits(server) || (timer && server->http.requests.length > 0))
        g_main_context_iteration(NULL, TRUE);
    g_clear_handle_id(&timer, g_source_remove);
    g_source_remove(server->hang_up_timer);
    g_source_destroy(&server->source);
    MHD_stop_daemon(server->daemon);
    g_free(server->url);
    g_source_unref(&server->source);
}
