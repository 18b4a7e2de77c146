#include "region.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* From Linux 6.13: a guard that, unlike one made by mprotect, does not split a mapping. */
#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

/* Offsets in a region. What lies between its parts cannot be touched. */
enum {
    SIGNAL_STACK_AT = 256 << 10,
    SIGNAL_STACK_BYTES = 256 << 10,
    SHARED_AT = 1 << 20,
    STACKS_AT = 2 << 20
};

enum {
    STACK_BYTES = 576 << 10, /* CUDA's 512 KiB of local memory, and room for printf */
    GUARD_BYTES = 64 << 10,
    SHARED_SLACK_BYTES = 64 << 10, /* kernels read a little outside their memory, and drop what they get */
    MAX_MAPPED_GUARDS = 24 << 10,  /* each costs two of the 65,530 mappings that a process usually may have */
};

static uint32_t n_mapped_guards;
static _Thread_local QnRegion *entered;
static struct sigaction earlier_action;

/* An odd number of pages, which spreads the stacks over the TLB. */
static size_t slot_bytes(void)
{
    return GUARD_BYTES + STACK_BYTES + (size_t)getpagesize();
}

static char *slot_of(QnRegion *region, uint32_t rank)
{
    return (char *)region + STACKS_AT + rank * slot_bytes();
}

static void on_segmentation_fault(int signal, siginfo_t *info, void *context G_GNUC_UNUSED)
{
    QnRegion *region = entered;
    uintptr_t offset = region ? (uintptr_t)info->si_addr - (uintptr_t)slot_of(region, 0) : UINTPTR_MAX;
    if (region && info->si_code > 0 && offset / slot_bytes() < region->n_stacks) {
        region->block.fault =
            (QnFault){.what = "overflowed its stack, which holds 512 KiB", .is_unplaced = true};
        QnFiber abandoned;
        qn_fiber_switch(&abandoned, &region->block.scheduler);
    }
    sigaction(signal, &earlier_action, NULL);
    if (info->si_code <= 0)
        raise(signal);
}

static void watch_for_overflows(void)
{
    static bool is_watching;
    struct sigaction action = {.sa_sigaction = on_segmentation_fault,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    if (!is_watching)
        is_watching = sigaction(SIGSEGV, &action, &earlier_action) == 0;
}

static bool open_up(char *start, size_t size_bytes)
{
    return mprotect(start, size_bytes, PROT_READ | PROT_WRITE) == 0;
}

QnRegion *qn_region_new(GError **error)
{
    G_STATIC_ASSERT(sizeof(QnRegion) <= SIGNAL_STACK_AT);
    const size_t size = QN_REGION_BYTES;
    char *room = mmap(NULL, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) {
        qn_fail_errno(error, "cannot reserve addresses for CUDA's threads");
        return NULL;
    }
    size_t before = -(uintptr_t)room % size;
    char *start = room + before;
    munmap(room, before);
    munmap(start + size, size - before);
    (void)madvise(start, size, MADV_NOHUGEPAGE);
    if (!open_up(start, SIGNAL_STACK_AT + SIGNAL_STACK_BYTES) ||
        !open_up(start + SHARED_AT - SHARED_SLACK_BYTES, QN_MAX_SHARED_BYTES + 2 * SHARED_SLACK_BYTES)) {
        qn_fail_errno(error, "cannot map memory for CUDA's threads");
        munmap(start, size);
        return NULL;
    }
    watch_for_overflows();
    QnRegion *region = (QnRegion *)start;
    region->block.shared = start + SHARED_AT;
    return region;
}

void qn_region_free(QnRegion *region)
{
    if (entered == region)
        entered = NULL;
    n_mapped_guards -= region->n_mapped_guards;
    munmap(region, QN_REGION_BYTES);
}

bool qn_region_grow(QnRegion *region, uint32_t n_stacks, bool is_needed, GError **error)
{
    for (; region->n_stacks < n_stacks; region->n_stacks++) {
        char *slot = slot_of(region, region->n_stacks);
        size_t closed_bytes = madvise(slot, GUARD_BYTES, MADV_GUARD_INSTALL) == 0 ? 0 : GUARD_BYTES;
        if (closed_bytes && !is_needed && n_mapped_guards >= MAX_MAPPED_GUARDS)
            return qn_fail(error, QN_OUT_OF_MEMORY, "the process has too many mappings");
        if (!open_up(slot + closed_bytes, slot_bytes() - closed_bytes))
            return qn_fail_errno(error, "cannot map stacks for CUDA's threads");
        region->n_mapped_guards += closed_bytes > 0;
        n_mapped_guards += closed_bytes > 0;
    }
    return true;
}

uint64_t qn_region_usual_bytes(const QnRegion *region)
{
    return SHARED_AT + 2 * (uint64_t)region->n_stacks * (uint64_t)getpagesize();
}

void qn_region_start_fiber(QnRegion *region, uint32_t rank, void (*entry)(QnFiber *self))
{
    /* Stacks start at different places in their pages, or all would compete for the same sets of the cache.
     */
    char *top = slot_of(region, rank + 1) - (size_t)(rank * 5 % 56) * 64;
#if defined(__x86_64__)
    top -= sizeof(void *); /* where a call would have put its return address */
#endif
    QnFiber *fiber = &region->fibers[rank];
    fiber->stack = top;
    fiber->frame = NULL;
    fiber->resume = (void *)entry;
}

void qn_region_enter(QnRegion *region)
{
    if (entered == region)
        return;
    entered = region;
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = (char *)region + SIGNAL_STACK_AT, .ss_size = SIGNAL_STACK_BYTES},
                    NULL);
}
