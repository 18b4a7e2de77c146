#include "scheduler.h"

#define INDEX_FORMAT "[%u, %u, %u]"
#define INDEX(index) (index).x, (index).y, (index).z

/* How often some lanes of a warp may go on without the others, before it is taken that they spin on them. */
enum { PATIENCE = 1 << 16 };

typedef struct {
    QnBlock *block;
    QnFiber *fibers;
    uint32_t n_threads;
    QnFiber **end; /* of the chain, which starts at the scheduler's `next` */
    bool is_whole; /* the chain holds every thread that has not returned */
    uint32_t n_passed_over[QN_MAX_BLOCK_THREADS / QN_WARP_THREADS];
} Schedule;

static QnWaitKind kind_of(uint64_t wait)
{
    return (QnWaitKind)(wait >> 32);
}

static void append(Schedule *schedule, QnFiber *fiber)
{
    *schedule->end = fiber;
    schedule->end = &fiber->next;
}

static uint32_t lanes_with(const QnFiber *warp, uint32_t lanes, uint64_t wait)
{
    uint32_t found = 0;
    for (; lanes; lanes &= lanes - 1)
        found |= warp[__builtin_ctz(lanes)].wait == wait ? lanes & -lanes : 0;
    return found;
}

static void release_lanes(Schedule *schedule, QnFiber *warp, uint32_t members)
{
    uint32_t votes = 0;
    for (uint32_t rest = members; rest; rest &= rest - 1)
        votes |= warp[__builtin_ctz(rest)].value ? rest & -rest : 0;
    for (uint32_t rest = members; rest; rest &= rest - 1) {
        QnFiber *fiber = &warp[__builtin_ctz(rest)];
        schedule->block->values[fiber->rank] = fiber->value;
        fiber->members = members;
        fiber->votes = votes;
        append(schedule, fiber);
    }
}

/* Lanes that have returned count as having arrived. */
static void release_in_warp(Schedule *schedule, uint32_t first)
{
    QnFiber *warp = &schedule->fibers[first];
    uint32_t live = 0, meeting = 0, pausing = 0;
    uint64_t least = UINT64_MAX;
    for (uint32_t lane = 0; lane < MIN(QN_WARP_THREADS, schedule->n_threads - first); lane++) {
        QnWaitKind kind = kind_of(warp[lane].wait);
        live |= (uint32_t)(kind != QN_WAIT_NONE) << lane;
        meeting |= (uint32_t)(kind == QN_WAIT_LANES) << lane;
        pausing |= (uint32_t)(kind >= QN_WAIT_STEP) << lane;
        least = kind >= QN_WAIT_STEP ? MIN(least, warp[lane].wait) : least;
    }
    QnFiber **end_before = schedule->end;
    while (meeting) {
        uint64_t wait = warp[__builtin_ctz(meeting)].wait;
        uint32_t members = lanes_with(warp, meeting, wait);
        if (((uint32_t)wait & live & ~members) == 0)
            release_lanes(schedule, warp, members);
        meeting &= ~members;
    }
    if (!pausing)
        return;
    uint32_t *n_passed_over = &schedule->n_passed_over[first / QN_WARP_THREADS];
    uint32_t members = schedule->end == end_before ? lanes_with(warp, pausing, least) : 0;
    if (members != pausing && ++*n_passed_over < PATIENCE) {
        release_lanes(schedule, warp, members);
        return;
    }
    *n_passed_over = 0;
    for (; pausing; pausing &= ~members) {
        members = lanes_with(warp, pausing, warp[__builtin_ctz(pausing)].wait);
        release_lanes(schedule, warp, members);
    }
}

/* Gives the rank from which to look for another tile. */
static uint32_t release_tile(Schedule *schedule, uint32_t rank)
{
    uint64_t wait = schedule->fibers[rank].wait;
    uint32_t size = (uint32_t)wait, first = rank / size * size, end = MIN(first + size, schedule->n_threads);
    for (uint32_t i = first; i < end; i++)
        if (schedule->fibers[i].wait && schedule->fibers[i].wait != wait)
            return (rank / QN_WARP_THREADS + 1) * QN_WARP_THREADS;
    for (QnFiber *fiber = &schedule->fibers[first]; fiber < &schedule->fibers[end]; fiber++) {
        schedule->block->values[fiber->rank] = fiber->wait ? fiber->value : 0;
        if (fiber->wait)
            append(schedule, fiber);
    }
    return end;
}

static char *describe_wait(const QnFiber *fiber)
{
    uint32_t key = (uint32_t)fiber->wait;
    QnWaitKind kind = kind_of(fiber->wait);
    g_autofree char *what = kind == QN_WAIT_LANES  ? g_strdup_printf("for the lanes 0x%08x of its warp", key)
                            : kind == QN_WAIT_TILE ? g_strdup_printf("for its tile of %u threads", key)
                            : key ? g_strdup_printf("at the barrier at %s:%u", fiber->file, key)
                                  : g_strdup("for its block");
    return g_strdup_printf("thread " INDEX_FORMAT " waits %s", INDEX(fiber->thread), what);
}

static bool fail_to_meet(const Schedule *schedule, const char *problem, const QnFiber *one,
                         const QnFiber *other, GError **error)
{
    g_autofree char *first = describe_wait(one), *second = describe_wait(other);
    return qn_fail(error, QN_KERNEL_FAULT, "%s in block " INDEX_FORMAT ": %s, and %s", problem,
                   INDEX(schedule->block->index), first, second);
}

/* Every group that waits is short of a thread that waits for something else. */
static bool fail_in_deadlock(const Schedule *schedule, const QnFiber *stuck, GError **error)
{
    uint32_t key = (uint32_t)stuck->wait;
    bool is_warp = kind_of(stuck->wait) == QN_WAIT_LANES;
    const QnFiber *other = stuck - stuck->rank % (is_warp ? QN_WARP_THREADS : key);
    while (!other->wait || other->wait == stuck->wait ||
           (is_warp && !(key >> other->rank % QN_WARP_THREADS & 1)))
        other++;
    return fail_to_meet(schedule, "deadlock", stuck, other, error);
}

static void open_barrier(QnBlock *block)
{
    block->n_were_true = block->n_true;
    block->n_true = 0;
}

/* With nothing else to run, all that have not returned must be at one barrier. */
static bool release_block(Schedule *schedule, GError **error)
{
    const QnFiber *placed = NULL;
    for (QnFiber *fiber = schedule->fibers; fiber < schedule->fibers + schedule->n_threads; fiber++) {
        if (!fiber->wait)
            continue;
        if (kind_of(fiber->wait) != QN_WAIT_BARRIER)
            return fail_in_deadlock(schedule, fiber, error);
        if ((uint32_t)fiber->wait && placed && placed->wait != fiber->wait)
            return fail_to_meet(schedule, "divergent barriers", placed, fiber, error);
        placed = (uint32_t)fiber->wait && !placed ? fiber : placed;
        append(schedule, fiber);
    }
    open_barrier(schedule->block);
    return true;
}

static bool make_chain(Schedule *schedule, GError **error)
{
    QnFiber *scheduler = &schedule->block->scheduler;
    schedule->end = &scheduler->next;
    for (uint32_t first = 0; first < schedule->n_threads; first += QN_WARP_THREADS)
        release_in_warp(schedule, first);
    for (uint32_t rank = 0; rank < schedule->n_threads;)
        rank = kind_of(schedule->fibers[rank].wait) == QN_WAIT_TILE ? release_tile(schedule, rank) : rank + 1;
    schedule->is_whole = schedule->end == &scheduler->next;
    if (schedule->is_whole && !release_block(schedule, error))
        return false;
    append(schedule, scheduler);
    return true;
}

/* Apart, so that its callers' registers are saved once. */
static G_GNUC_NO_INLINE bool run_chain(QnBlock *block, GError **error)
{
    block->any_wait = 0;
    block->every_wait = UINT64_MAX;
    qn_fiber_switch(&block->scheduler, block->scheduler.next);
    const QnFault *fault = &block->fault;
    if (!fault->what)
        return true;
    if (fault->is_unplaced)
        return qn_fail(error, QN_KERNEL_FAULT, "a thread %s", fault->what);
    g_autofree char *assertion = fault->assertion ? g_strdup_printf(" `%s`", fault->assertion) : g_strdup("");
    return qn_fail(error, QN_KERNEL_FAULT, "thread " INDEX_FORMAT " of block " INDEX_FORMAT " %s%s at %s:%u",
                   INDEX(fault->thread), INDEX(fault->block), fault->what, assertion, fault->file,
                   fault->line);
}

bool qn_schedule_threads(QnRegion *region, uint32_t n_threads, GError **error)
{
    QnBlock *block = &region->block;
    Schedule schedule = {block, region->fibers, n_threads, &block->scheduler.next, .is_whole = true};
    for (uint32_t rank = 0; rank < n_threads; rank++)
        append(&schedule, &region->fibers[rank]);
    append(&schedule, &block->scheduler);
    while (block->scheduler.next != &block->scheduler) {
        if (!run_chain(block, error))
            return false;
        /* Usually all have stopped at the same barrier, and the same chain serves again. */
        bool are_alike = schedule.is_whole && block->any_wait == block->every_wait;
        if (are_alike && kind_of(block->any_wait) == QN_WAIT_NONE)
            return true;
        if (are_alike && kind_of(block->any_wait) == QN_WAIT_BARRIER)
            open_barrier(block);
        else if (!make_chain(&schedule, error))
            return false;
    }
    return true;
}

bool qn_schedule_rows(QnRegion *region, GError **error)
{
    region->block.scheduler.next = region->fibers;
    return run_chain(&region->block, error);
}
