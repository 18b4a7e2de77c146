#include "http/connections.h"

#include <sys/resource.h>
#include <sys/socket.h>

enum { MAX_CONNECTIONS = 16384 };

typedef struct {
    int fd;
    bool is_idle;
    GList link;
} Connection;

QnConnections qn_connections_init(void)
{
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return (QnConnections){.limit = (unsigned)MIN(MAX_CONNECTIONS, descriptors.rlim_cur / 2)};
}

int qn_connection_fd(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void set_idle(QnConnections *connections, Connection *connection, bool is_idle)
{
    if (is_idle && !connection->is_idle)
        g_queue_push_tail_link(&connections->idle, &connection->link);
    else if (!is_idle && connection->is_idle)
        g_queue_unlink(&connections->idle, &connection->link);
    connection->is_idle = is_idle;
}

void qn_connections_add(QnConnections *connections, struct MHD_Connection *connection, void **slot)
{
    Connection *oldest = g_queue_peek_head(&connections->idle);
    if (++connections->count > connections->limit && oldest) {
        set_idle(connections, oldest, false);
        shutdown(oldest->fd, SHUT_RDWR);
    }
    Connection *added = *slot = g_new0(Connection, 1);
    *added = (Connection){.fd = qn_connection_fd(connection), .link.data = added};
    set_idle(connections, added, true);
}

void qn_connections_remove(QnConnections *connections, void **slot)
{
    g_autofree Connection *removed = g_steal_pointer(slot);
    set_idle(connections, removed, false);
    connections->count--;
}

void qn_connections_set_idle(QnConnections *connections, struct MHD_Connection *connection, bool is_idle)
{
    set_idle(connections,
             MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
             is_idle);
}
