#include "pages.h"

#include "backend/backend.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define GUARD_BYTES ((size_t)16 << 30)
enum {
    SLACK_BYTES = 64 * 1024,
    HUGE_PAGE_BYTES = 2 << 20,
    SLAB_BYTES = 1 << 20, /* small buffers share a slab that stays mapped, and cost no system call */
    CANARY_BYTES = 64,
    CANARY = 0xa5,
};

typedef struct {
    char *base;
    size_t size_bytes;
} Reservation;

struct QnPages {
    Reservation slab_reservation;
    char *slab;
    size_t slab_used_bytes;
    GArray *reservations;
};

static size_t round_up(size_t value, size_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* Zeros, with slack on both sides and then addresses that fault. */
static char *reserve(size_t size_bytes, Reservation *reservation)
{
    size_t open_bytes = round_up(size_bytes, SLACK_BYTES) + (size_t)2 * SLACK_BYTES;
    reservation->size_bytes = open_bytes + 2 * GUARD_BYTES;
    reservation->base =
        mmap(NULL, reservation->size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (reservation->base == MAP_FAILED)
        return NULL;
    char *memory = reservation->base + GUARD_BYTES - (uintptr_t)reservation->base % HUGE_PAGE_BYTES;
    if (mprotect(memory - SLACK_BYTES, open_bytes, PROT_READ | PROT_WRITE) == 0)
        return memory;
    munmap(reservation->base, reservation->size_bytes);
    return NULL;
}

QnPages *qn_pages_new(GError **error)
{
    QnPages pages = {0};
    pages.slab = reserve(SLAB_BYTES, &pages.slab_reservation);
    if (!pages.slab) {
        qn_fail_errno(error, "cannot reserve address space for buffers (is ulimit -v set?)");
        return NULL;
    }
    pages.reservations = g_array_new(FALSE, FALSE, sizeof(Reservation));
    return g_memdup2(&pages, sizeof pages);
}

void qn_pages_free(QnPages *pages)
{
    qn_pages_release(pages);
    munmap(pages->slab_reservation.base, pages->slab_reservation.size_bytes);
    g_array_unref(pages->reservations);
    g_free(pages);
}

/* Pages are faulted in here, so that doing so counts as staging and not as a kernel's time. */
static char *map_apart(QnPages *pages, size_t size_bytes, QnBlob *blob)
{
    Reservation reservation;
    char *memory = reserve(size_bytes, &reservation);
    if (!memory)
        return NULL;
    g_array_append_val(pages->reservations, reservation);
    if (blob) {
        void *mapped = mmap(memory, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                            qn_blob_fd(blob, NULL), 0);
        return mapped == MAP_FAILED ? NULL : memory;
    }
    madvise(memory, size_bytes, MADV_HUGEPAGE);
    return madvise(memory, size_bytes, MADV_POPULATE_WRITE) != 0 && errno == ENOMEM ? NULL : memory;
}

void *qn_pages_map(QnPages *pages, uint64_t size_bytes, QnBlob *blob, GError **error)
{
    char *memory;
    if (!blob && size_bytes <= QN_INLINE_BYTES && pages->slab_used_bytes + size_bytes <= SLAB_BYTES) {
        memory = memset(pages->slab + pages->slab_used_bytes, 0, size_bytes);
        pages->slab_used_bytes += round_up(size_bytes + (size_t)2 * CANARY_BYTES, QN_VIEW_ALIGN_BYTES);
    } else if (!(memory = map_apart(pages, size_bytes, blob))) {
        qn_fail_errno(error, "cannot map %" G_GUINT64_FORMAT " bytes of the node's memory", size_bytes);
        return NULL;
    }
    memset(memory - CANARY_BYTES, CANARY, CANARY_BYTES);
    memset(memory + size_bytes, CANARY, CANARY_BYTES);
    return memory;
}

static bool is_canary(const uint8_t *bytes)
{
    return bytes[0] == CANARY && memcmp(bytes, bytes + 1, CANARY_BYTES - 1) == 0;
}

const char *qn_pages_overrun(const void *memory, uint64_t size_bytes)
{
    if (!is_canary((const uint8_t *)memory + size_bytes))
        return "past the end";
    return is_canary((const uint8_t *)memory - CANARY_BYTES) ? NULL : "before the start";
}

void qn_pages_release(QnPages *pages)
{
    for (guint i = 0; i < pages->reservations->len; i++) {
        const Reservation *reservation = &g_array_index(pages->reservations, Reservation, i);
        munmap(reservation->base, reservation->size_bytes);
    }
    g_array_set_size(pages->reservations, 0);
    pages->slab_used_bytes = 0;
}
