#include "memory.h"

#include <inttypes.h>
#include <sys/mman.h>

/* From this size on memory is mapped, so that freeing it gives it back to the system at once. */
enum { MIN_MAPPED_BYTES = 1 << 20 };

static void *allocate(uint64_t size_bytes)
{
    void *base;
    if (size_bytes < MIN_MAPPED_BYTES)
        return posix_memalign(&base, QN_VIEW_ALIGN_BYTES, size_bytes) == 0 ? base : NULL;
    base = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return NULL;
    (void)madvise(base, size_bytes, MADV_HUGEPAGE);
    return base;
}

QnMemory *qn_memory_allocate(uint64_t size_bytes, uint64_t *ledger_bytes, GError **error)
{
    void *base = allocate(size_bytes);
    if (!base) {
        qn_fail(error, QN_OUT_OF_MEMORY, "the node cannot allocate %" PRIu64 " bytes", size_bytes);
        return NULL;
    }
    QnMemory *memory = qn_memory_wrap(base, size_bytes);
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
    if (memory->ledger_bytes) {
        *memory->ledger_bytes -= memory->size_bytes;
        if (memory->size_bytes < MIN_MAPPED_BYTES)
            free(memory->base);
        else
            munmap(memory->base, memory->size_bytes);
    }
    g_free(memory);
}
