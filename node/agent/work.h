/* All that a node does for its gateway once its devices are known: it hands each order to its device's
 * runner, and keeps the gateway told of its blocks. Main loop only. */
#pragma once

#include "compiler.h"
#include "wire/transport.h"

typedef struct QnWork QnWork;

/* All four outlive it. */
QnWork *qn_work_new(const QnHome *home, const QnInventory *inventory, QnCompiler *compiler,
                    QnTransport *transport);
void qn_work_free(QnWork *work);

void qn_work_handle(QnWork *work, const QnMessage *message);
