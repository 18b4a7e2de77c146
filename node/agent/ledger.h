/* The node's one account of memory: the blocks that it holds, which of them its workers have loaded, and what
 * its tasks have reserved. It makes room by evicting the least recently used blocks that are neither pinned
 * nor in use. A device holds a block only while the node does. It does no I/O. Main loop only. */
#pragma once

#include "wire/message.h"

typedef struct QnLedger QnLedger;

typedef struct {
    QnBlockState state;
    QnBlob *blob;          /* read-only; NULL until it has arrived */
    uint64_t asked_ticket; /* under which it is on its way, or 0 */
    /* Kept by the ledger. */
    uint32_t n_users;
    bool is_forgotten;
    uint64_t used_at, used_at_by_target[QN_MAX_TARGETS];
} QnBlock;

typedef struct {
    void (*on_change)(const QnBlockState *state, void *context);
    /* The worker of that target must let the block go. */
    void (*on_unload)(int64_t id, uint32_t target, void *context);
    void *context;
} QnLedgerOwner;

QnLedger *qn_ledger_new(const QnInventory *inventory, QnLedgerOwner owner);
void qn_ledger_free(QnLedger *ledger);

QnBlock *qn_ledger_find(const QnLedger *ledger, int64_t id);

/* Reserves the node's memory for an order, and counts it as a user of its blocks, which exist from now on.
 * QN_UNAVAILABLE if there is room only once others have been released; QN_OUT_OF_MEMORY if not even then. */
bool qn_ledger_reserve(QnLedger *ledger, const QnOrder *order, GError **error);
void qn_ledger_release(QnLedger *ledger, const QnOrder *order);
/* Makes room on its device for an order that is reserved and about to run. */
bool qn_ledger_clear_device(QnLedger *ledger, const QnOrder *order, GError **error);
/* Evicts from its device all that may go. False if there was nothing. */
bool qn_ledger_empty_device(QnLedger *ledger, const QnOrder *order);

/* Gives a block its bytes, and makes it if it is new, as a job's result is. Takes over the blob. */
void qn_ledger_put(QnLedger *ledger, int64_t id, uint64_t size_bytes, QnBlob *blob);
void qn_ledger_loaded(QnLedger *ledger, int64_t id, uint32_t target);
void qn_ledger_worker_gone(QnLedger *ledger, uint32_t target);
/* A pinned block keeps its room on the device even while it is not loaded. */
void qn_ledger_pin(QnLedger *ledger, int64_t id, uint64_t targets, bool is_pinned);
/* It goes as soon as it is not in use. */
void qn_ledger_forget(QnLedger *ledger, int64_t id);
