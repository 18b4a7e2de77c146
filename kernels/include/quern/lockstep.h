/* Runs each warp in lockstep, for programs whose threads talk through volatile memory.
 *
 * Such a program is compiled in source order, with the calls that GCC makes for its sanitizers: before each
 * access to memory, and in each basic block. Here those calls have a lane wait at each volatile access and at
 * the end of each round of a loop. The lanes that are least far on go first, so the others wait for them
 * where branches meet. */
#pragma once

#include "threads.h"

#define QUERN_HOOK extern "C" QUERN_UNWATCHED __attribute__((used, weak, noinline)) void
#define QUERN_PLACE uint32_t(uintptr_t(__builtin_return_address(0)) - uintptr_t(&__ehdr_start))

extern "C" const char __ehdr_start;

namespace quern
{

QUERN_UNWATCHED inline void step(uint32_t place, bool is_write)
{
    wait(QN_WAIT_STEP, place)->has_written = is_write;
}

/* A plain access sees all that its warp wrote in the volatile one before it. */
QUERN_UNWATCHED inline void step_after_write(uint32_t place)
{
    if (quern_fiber->has_written)
        step(place, false);
}

} // namespace quern

#define QUERN_ACCESS_HOOKS(size)                                                                             \
    QUERN_HOOK __tsan_volatile_read##size(void *)                                                            \
    {                                                                                                        \
        quern::step(QUERN_PLACE, false);                                                                     \
    }                                                                                                        \
    QUERN_HOOK __tsan_volatile_write##size(void *)                                                           \
    {                                                                                                        \
        quern::step(QUERN_PLACE, true);                                                                      \
    }                                                                                                        \
    QUERN_HOOK __tsan_read##size(void *)                                                                     \
    {                                                                                                        \
        quern::step_after_write(QUERN_PLACE);                                                                \
    }                                                                                                        \
    QUERN_HOOK __tsan_write##size(void *)                                                                    \
    {                                                                                                        \
        quern::step_after_write(QUERN_PLACE);                                                                \
    }

QUERN_ACCESS_HOOKS(1)
QUERN_ACCESS_HOOKS(2)
QUERN_ACCESS_HOOKS(4)
QUERN_ACCESS_HOOKS(8)
QUERN_ACCESS_HOOKS(16)

QUERN_HOOK __tsan_read_range(void *, long)
{
    quern::step_after_write(QUERN_PLACE);
}
QUERN_HOOK __tsan_write_range(void *, long)
{
    quern::step_after_write(QUERN_PLACE);
}
QUERN_HOOK __tsan_vptr_update(void *, void *)
{
}

QUERN_HOOK __sanitizer_cov_trace_pc()
{
    uint32_t place = QUERN_PLACE, last_place = quern_fiber->last_place;
    quern_fiber->last_place = place;
    if (place <= last_place)
        quern::step(last_place, false);
}
