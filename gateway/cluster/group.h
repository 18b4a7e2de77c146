/* A group of nodes under one mpirun: it is started, watched through heartbeats, and on any fault killed whole
 * and started again with back-off. MPI cannot be trusted to recover, so nothing less is tried. Main loop
 * only. */
#pragma once

#include "cluster/mpirun.h"
#include "cluster/node.h"
#include "wire/channel.h"

typedef struct QnGroup QnGroup;

/* What all groups share. It outlives them. */
typedef struct {
    const QnConfig *config;
    const char *scratch_folder;
    void (*on_node_changed)(QnNode *node, void *context); /* its state */
    void (*on_message)(QnNode *node, const QnMessage *message, void *context);
    void *context;
} QnGroupOwner;

/* Starts a group for a local node, which outlives it. */
QnGroup *qn_group_new(const QnGroupOwner *owner, QnNode *node, uint32_t part);
/* Kills what is left of it. */
void qn_group_free(QnGroup *group);

/* Takes over the channel if this is the group's own JOIN message. */
bool qn_group_join(QnGroup *group, const QnMessage *join, QnChannel *channel);
/* Call once for each heartbeat. */
void qn_group_beat(QnGroup *group);
enum { QN_HEARTBEAT_MS = 1000 };

/* To a node that is up. */
void qn_group_send(const QnNode *node, QnMessage message);

/* Asks it to end for good, and says whether it has. */
void qn_group_stop(QnGroup *group);
bool qn_group_has_stopped(const QnGroup *group);
