#include "array/huge.h"

#include <linux/mman.h>
#include <sys/mman.h>

char *qn_huge_map(QnBlob *shared, uint64_t size_bytes, bool is_writable, GError **error)
{
    size_t room_bytes = size_bytes + QN_HUGE_PAGE_BYTES;
    char *room = mmap(NULL, room_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    char *boundary = room + (-(uintptr_t)room & (QN_HUGE_PAGE_BYTES - 1));
    /* The address is only a hint, so it does no harm if another thread takes it meanwhile. */
    if (room != MAP_FAILED)
        munmap(room, room_bytes);
    char *memory = mmap(boundary, size_bytes, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED,
                        qn_blob_fd(shared, NULL), 0);
    if (memory != MAP_FAILED)
        return memory;
    qn_fail_errno(error, "cannot map %" G_GUINT64_FORMAT " bytes of shared memory", size_bytes);
    return NULL;
}

/* Only a range that has a page can be collapsed. */
void qn_huge_populate(char *memory, uint64_t size_bytes)
{
    uint64_t whole_bytes = size_bytes - size_bytes % QN_HUGE_PAGE_BYTES;
    for (uint64_t at = 0; at < whole_bytes; at += QN_HUGE_PAGE_BYTES)
        madvise(memory + at, 1, MADV_POPULATE_WRITE);
    if (whole_bytes > 0)
        madvise(memory, whole_bytes, MADV_COLLAPSE);
    madvise(memory, size_bytes, MADV_POPULATE_WRITE);
}

bool qn_huge_check(char *memory)
{
    return madvise(memory, QN_HUGE_PAGE_BYTES, MADV_COLLAPSE) == 0;
}
