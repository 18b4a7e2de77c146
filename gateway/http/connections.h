/* Keeps idle connections from using up the server's limit: past it, each new connection closes the one that
 * has gone longest without a request. Main loop only. */
#pragma once

#include <glib.h>
#include <microhttpd.h>
#include <stdbool.h>

typedef struct {
    unsigned count, limit;
    GQueue idle; /* oldest first */
} QnConnections;

/* The limit leaves half of the process's descriptors for arrays and nodes. */
QnConnections qn_connections_init(void);

/* `slot` is the connection's socket context. */
void qn_connections_add(QnConnections *connections, struct MHD_Connection *connection, void **slot);
void qn_connections_remove(QnConnections *connections, void **slot);
void qn_connections_set_idle(QnConnections *connections, struct MHD_Connection *connection, bool is_idle);

int qn_connection_fd(struct MHD_Connection *connection);
