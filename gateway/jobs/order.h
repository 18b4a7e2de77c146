/* Sends a job to the device that was chosen for it, and then the arrays that its node asks for. */
#pragma once

#include "jobs/record.h"

/* `keeps` are the results that should stay there as blocks. Returns the bytes of arrays that it sent. */
int64_t qn_order_send(QnCluster *cluster, uint64_t ticket, const QnRecord *record, uint32_t target,
                      QnNeeds keeps, bool dry_run);

/* Answers a NEED message, and counts the bytes in the record. */
bool qn_order_supply(QnCluster *cluster, QnRecord *record, const QnMessage *message, GError **error);

/* Reads a DONE message, and puts what its node could not know into its failure. */
QnResult qn_order_read_result(const QnRecord *record, const QnMessage *message, QnArena *arena);
