/* Sends a job to the device that was chosen for it. */
#pragma once

#include "cluster/cluster.h"
#include "jobs/record.h"

/* Returns the bytes of arrays that it sent. A dry run sends no large ones. */
int64_t qn_order_send(QnCluster *cluster, uint64_t ticket, const QnRecord *record, const QnAction *action,
                      bool dry_run);

/* Reads a DONE message. One that is malformed gives a failure. */
QnResult qn_order_read_result(const QnMessage *message, QnArena *arena);
