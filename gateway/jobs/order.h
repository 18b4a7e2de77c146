/* Sends a job to the device that was chosen for it, and then the programs and arrays that its node asks for.
 */
#pragma once

#include "background.h"
#include "jobs/record.h"

/* `job` is the record's, or a part of it. `order` has its target, its flags and its keeps. Returns the bytes
 * of arrays that it sent. */
int64_t qn_order_send(QnCluster *cluster, uint64_t ticket, const QnJob *job, QnOrder order);

typedef struct {
    QnCluster *cluster;
    const QnCatalog *catalog;
    QnBackground *background;
} QnSupplier;

/* Answers a NEED message, and counts the bytes in the record. */
bool qn_order_supply(const QnSupplier *supplier, QnRecord *record, const QnJob *job, const QnMessage *message,
                     GError **error);

/* Reads a DONE message, and puts what its node could not know into its failure. */
QnResult qn_order_read_result(const QnRecord *record, const QnMessage *message, QnArena *arena);
