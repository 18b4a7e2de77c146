/* A node as the gateway knows it. Its devices are remembered while it is down. */
#pragma once

#include "scheduler/demand.h"

#include <netinet/in.h>

typedef enum { QN_NODE_STARTING, QN_NODE_UP, QN_NODE_DOWN } QnNodeState;
typedef enum { QN_ORIGIN_LOCAL, QN_ORIGIN_HOST, QN_ORIGIN_ATTACHED } QnOrigin;

typedef struct {
    QnDeviceInventory inventory;
    struct QnNode *node;
    uint64_t job_bytes; /* of the buffers of the job that it is running, blocks aside */
} QnNodeDevice;

typedef struct QnNode {
    char *name;

    /* Kept by the roster. */
    QnOrigin origin;
    uint32_t part;     /* of this machine, for a local node */
    char *dial;        /* of a host: the name or address that mpirun is given */
    in_addr_t address; /* of a host, or INADDR_ANY */
    bool is_drained;   /* by the operator */
    bool is_leaving;   /* its host is no longer listed */
    bool is_retiring;  /* its group ends when its work is done */
    bool goes_alone;   /* in a group of its own */

    /* Kept by the cluster. */
    bool is_open; /* its devices take work */
    uint32_t n_tickets;
    GHashTable *blocks; /* QnBlockState by id; empty unless it is up */

    /* Kept by its group. */
    QnNodeState state;
    char *reason; /* why it is down */
    struct QnGroup *group;
    uint32_t rank;
    uint32_t n_starts; /* that got as far as up */
    uint32_t silent_beats;
    bool is_refused; /* for want of a sandbox */

    QnArena *arena; /* NULL until it has first been up */
    QnInventory inventory;
    uint32_t n_devices;
    QnNodeDevice *devices;
} QnNode;

QnNode *qn_node_new(const char *name, QnOrigin origin);
void qn_node_free(QnNode *node);

/* Replaces its devices with those of a HELLO message. False if that is malformed. */
bool qn_node_take_inventory(QnNode *node, GBytes *body);

/* What its sandbox lacks, or NULL. */
char *qn_node_describe_missing_guards(const QnNode *node);

static inline bool qn_node_is_draining(const QnNode *node)
{
    return node->state == QN_NODE_UP && (node->is_drained || node->is_retiring);
}

static inline QnNodeDevice *qn_node_device(const QnDeviceInventory *inventory)
{
    return (QnNodeDevice *)inventory;
}
