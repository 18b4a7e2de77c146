/* A node as the gateway knows it. Its devices are remembered while it is down. */
#pragma once

#include "scheduler/demand.h"

typedef enum { QN_NODE_STARTING, QN_NODE_UP, QN_NODE_DOWN } QnNodeState;

typedef struct {
    QnDeviceInventory inventory;
    struct QnNode *node;
    uint64_t memory_used_bytes; /* by the buffers of the job that it is running */
} QnNodeDevice;

typedef struct QnNode {
    char *name;
    QnNodeState state;
    char *reason; /* why it is down */
    struct QnGroup *group;
    uint32_t rank;
    uint32_t silent_beats;

    QnArena *arena; /* NULL until it has first been up */
    QnInventory inventory;
    uint32_t n_devices;
    QnNodeDevice *devices;
} QnNode;

QnNode *qn_node_new(const char *name);
void qn_node_free(QnNode *node);

/* Replaces its devices with those of a HELLO message. False if that is malformed. */
bool qn_node_take_inventory(QnNode *node, GBytes *body);

static inline QnNodeDevice *qn_node_device(const QnDeviceInventory *inventory)
{
    return (QnNodeDevice *)inventory;
}
