/* Memory that kernels reach by plain addresses: an allocation of ours, or a view of the caller's. */
#pragma once

#include "array/guarded.h"
#include "backend/backend.h"

struct QnMemory {
    char *base;
    uint64_t size_bytes;
    uint64_t *ledger_bytes; /* the count that an allocation is part of; NULL for a view */
    QnGuarded allocation;
};

/* Aligned as views are. Its size is added to `ledger_bytes` until it is freed. */
QnMemory *qn_memory_allocate(uint64_t size_bytes, uint64_t *ledger_bytes, GError **error);
QnMemory *qn_memory_wrap(void *host, uint64_t size_bytes);
void qn_memory_release(QnMemory *memory);
/* These are as in QnBackend. */
void qn_memory_protect(QnMemory *memory);
const char *qn_memory_breach(const QnMemory *memory);

static inline void *qn_place_address(QnPlace place)
{
    return place.memory ? place.memory->base + place.offset_bytes : NULL;
}
