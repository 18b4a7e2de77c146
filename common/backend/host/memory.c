#include "memory.h"

#include "seat.h"

#include <inttypes.h>

QnMemory *qn_memory_allocate(uint64_t size_bytes, uint64_t *ledger_bytes, GError **error)
{
    uint64_t free_bytes = qn_seat_memory_bytes() - *ledger_bytes;
    QnGuarded allocation;
    if (size_bytes > free_bytes) {
        qn_fail(error, QN_OUT_OF_MEMORY, "it needs %" PRIu64 " bytes, and the device has %" PRIu64 " free",
                size_bytes, free_bytes);
        return NULL;
    }
    if (!qn_guarded_new(&allocation, size_bytes, error))
        return NULL;
    QnMemory *memory = qn_memory_wrap(allocation.memory, size_bytes);
    memory->allocation = allocation;
    memory->ledger_bytes = ledger_bytes;
    *ledger_bytes += size_bytes;
    return memory;
}

QnMemory *qn_memory_wrap(void *host, uint64_t size_bytes)
{
    QnMemory *memory = g_new(QnMemory, 1);
    *memory = (QnMemory){.base = host, .size_bytes = size_bytes};
    return memory;
}

void qn_memory_release(QnMemory *memory)
{
    if (memory->ledger_bytes)
        *memory->ledger_bytes -= memory->size_bytes;
    qn_guarded_clear(&memory->allocation);
    g_free(memory);
}

void qn_memory_protect(QnMemory *memory)
{
    qn_guarded_protect(&memory->allocation);
}

const char *qn_memory_breach(const QnMemory *memory)
{
    return qn_fence_breach(memory->base, memory->size_bytes);
}
