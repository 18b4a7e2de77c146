/* Gets tasks their arrays: room on the node, in the order that they came, and then whatever the node lacks
 * from the gateway. A block is asked for once, however many tasks wait for it. Main loop only. */
#pragma once

#include "ledger.h"
#include "task.h"
#include "wire/channel.h"

typedef struct QnSupply QnSupply;

QnSupply *qn_supply_new(QnLedger *ledger);
void qn_supply_free(QnSupply *supply);

/* Whether all of the task's arrays are on the node. Until they are it takes the next step, and is to be
 * called again whenever anything has arrived or been released. With an error, they never will be. */
bool qn_supply_gather(QnSupply *supply, QnTask *task, GError **error);
/* Takes an INPUT message. `task` is NULL if it has ended. */
void qn_supply_take(QnSupply *supply, QnTask *task, const QnMessage *message);
/* Sends a gathered task's arrays to its worker. */
void qn_supply_hand_over(const QnSupply *supply, const QnTask *task, QnChannel *channel);

/* Takes note of an OUTPUT message that the order keeps, and of a worker's result. */
void qn_supply_keep(QnSupply *supply, const QnTask *task, const QnMessage *message);
void qn_supply_settle(QnSupply *supply, const QnTask *task, const QnResult *result);
/* For each task, at its end. */
void qn_supply_release(QnSupply *supply, QnTask *task);
