#include "array/guarded.h"

#include "array/huge.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#define GUARD_BYTES ((size_t)16 << 30)
enum { SLACK_BYTES = 64 * 1024, FENCE = 0xa5 };

/* The memory and the slack on both sides of it. */
static size_t open_bytes(const QnGuarded *guarded)
{
    return (guarded->size_bytes + (size_t)3 * SLACK_BYTES - 1) / SLACK_BYTES * SLACK_BYTES;
}

static bool reserve(QnGuarded *guarded, uint64_t size_bytes)
{
    *guarded = (QnGuarded){.size_bytes = size_bytes};
    char *reserved = mmap(NULL, open_bytes(guarded) + 2 * GUARD_BYTES, PROT_NONE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (reserved == MAP_FAILED)
        return false;
    guarded->reserved = reserved;
    guarded->memory = reserved + GUARD_BYTES - (uintptr_t)reserved % QN_HUGE_PAGE_BYTES;
    return mprotect(guarded->memory - SLACK_BYTES, open_bytes(guarded), PROT_READ | PROT_WRITE) == 0;
}

static bool fail(QnGuarded *guarded, GError **error)
{
    qn_fail_errno(error, "cannot map %" PRIu64 " bytes of the node's memory (is ulimit -v set?)",
                  guarded->size_bytes);
    qn_guarded_clear(guarded);
    return false;
}

bool qn_guarded_new(QnGuarded *guarded, uint64_t size_bytes, GError **error)
{
    if (!reserve(guarded, size_bytes))
        return fail(guarded, error);
    if (size_bytes >= QN_HUGE_PAGE_BYTES)
        madvise(guarded->memory, size_bytes, MADV_HUGEPAGE);
    qn_fence_build(guarded->memory, size_bytes);
    return true;
}

/* A private mapping starts out read-only, since populating one that can be written would copy all of it. */
bool qn_guarded_map(QnGuarded *guarded, QnBlob *blob, uint64_t size_bytes, QnMapping mapping, GError **error)
{
    bool is_shared = mapping == QN_MAP_SHARED;
    if (!reserve(guarded, size_bytes) ||
        mmap(guarded->memory, size_bytes, PROT_READ | (is_shared ? PROT_WRITE : 0),
             MAP_FIXED | (is_shared ? MAP_SHARED : MAP_PRIVATE | MAP_POPULATE), qn_blob_fd(blob, NULL),
             0) == MAP_FAILED ||
        (mapping == QN_MAP_COPY && mprotect(guarded->memory, size_bytes, PROT_READ | PROT_WRITE) != 0))
        return fail(guarded, error);
    if (is_shared)
        qn_huge_populate(guarded->memory, size_bytes);
    if (mapping == QN_MAP_READ_ONLY)
        qn_guarded_protect(guarded);
    else
        qn_fence_build(guarded->memory, size_bytes);
    return true;
}

void qn_guarded_clear(QnGuarded *guarded)
{
    if (guarded->reserved)
        munmap(guarded->reserved, open_bytes(guarded) + 2 * GUARD_BYTES);
    *guarded = (QnGuarded){0};
}

void qn_guarded_protect(QnGuarded *guarded)
{
    mprotect(guarded->memory - SLACK_BYTES, open_bytes(guarded), PROT_READ);
}

void qn_fence_build(void *memory, uint64_t size_bytes)
{
    memset((char *)memory - QN_FENCE_BYTES, FENCE, QN_FENCE_BYTES);
    memset((char *)memory + size_bytes, FENCE, QN_FENCE_BYTES);
}

static bool is_whole(const uint8_t *fence)
{
    return fence[0] == FENCE && memcmp(fence, fence + 1, QN_FENCE_BYTES - 1) == 0;
}

const char *qn_fence_breach(const void *memory, uint64_t size_bytes)
{
    if (!is_whole((const uint8_t *)memory + size_bytes))
        return "past the end";
    return is_whole((const uint8_t *)memory - QN_FENCE_BYTES) ? NULL : "before the start";
}
