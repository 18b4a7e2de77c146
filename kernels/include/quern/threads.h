/* A CUDA thread's view of its block: indices, shared memory, barriers and faults. */
#pragma once

#include "../vector_types.h"
#include "block.h"

/* Static unless device code spans several files. The compiler then knows that no pointer leads to these
 * variables, and keeps them in registers. */
#ifdef QUERN_LINKED
#define QUERN_PER_THREAD inline thread_local
#else
#define QUERN_PER_THREAD static thread_local
#endif

/* Not macros, as programs use these names for their own variables too. */
QUERN_PER_THREAD uint3 threadIdx, blockIdx;
QUERN_PER_THREAD dim3 blockDim, gridDim;
constexpr int warpSize = QN_WARP_THREADS;

/* The backend runs a kernel in fibers if its code refers to quern_fiber. */
QUERN_PER_THREAD QnFiber *quern_fiber;

/* These are defined nowhere. A kernel that reaches one is refused, by that name. */
extern "C" {
[[noreturn]] void quern_host_function();
void quern_unsupported_inline_PTX();
void quern_unsupported_dynamic_parallelism();
void quern_unsupported_textures();
void quern_unsupported_surfaces();
void quern_unsupported_WMMA();
void quern_unsupported_grid_wide_sync();
}

#define QUERN_INLINE inline __attribute__((always_inline))
/* Code that lockstep.h neither watches nor interrupts. */
#ifdef QUERN_LOCKSTEP
#define QUERN_UNWATCHED __attribute__((no_sanitize_thread, no_sanitize_coverage))
#else
#define QUERN_UNWATCHED
#endif

namespace quern
{

template <class To, class From> QUERN_INLINE constexpr To bits_as(const From &from)
{
    return __builtin_bit_cast(To, from);
}

QUERN_UNWATCHED inline QnBlock *this_block()
{
    uintptr_t stack;
#if defined(__x86_64__)
    __asm__("mov %%rsp, %0" : "=r"(stack));
#else
    __asm__("mov %0, sp" : "=r"(stack));
#endif
    return reinterpret_cast<QnBlock *>(stack & -uintptr_t(QN_REGION_BYTES));
}

QUERN_UNWATCHED inline QnFiber *wait(QnWaitKind kind, uint32_t key)
{
    QnFiber *self = quern_fiber;
    QnBlock *block = this_block();
    uint64_t wait = uint64_t(kind) << 32 | key;
    self->wait = wait;
    block->any_wait |= wait;
    block->every_wait &= wait;
    self = qn_fiber_switch(self, self->next);
    __builtin_prefetch(self->next->stack); /* a block's stacks overflow the first cache and its TLB */
    quern_fiber = self;
    threadIdx = {self->thread.x, self->thread.y, self->thread.z};
    return self;
}

inline void barrier(const char *file, unsigned line)
{
    quern_fiber->file = file;
    wait(QN_WAIT_BARRIER, line);
}

[[noreturn]] QUERN_UNWATCHED inline void fail(const char *what, const char *assertion, const char *file,
                                              unsigned line)
{
    QnBlock *block = this_block();
    block->fault = {what,
                    assertion,
                    file,
                    line,
                    {blockIdx.x, blockIdx.y, blockIdx.z},
                    {threadIdx.x, threadIdx.y, threadIdx.z},
                    false};
    QnFiber abandoned;
    qn_fiber_switch(&abandoned, &block->scheduler);
    __builtin_unreachable();
}

/* The backend calls this where it finds that lanes share memory that is not volatile. */
QUERN_INLINE void keep_step()
{
    (void)+*static_cast<volatile uint32_t *>(&this_block()->n_blocks);
}

/* Every `extern __shared__` array becomes a reference that is bound to this. */
struct DynamicShared {
    template <class Array> operator Array &() const
    {
        return *static_cast<Array *>(this_block()->shared);
    }
};

constexpr unsigned launch_bound(unsigned max_threads, unsigned = 0, unsigned = 0)
{
    return max_threads;
}

inline unsigned rank_in_block()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

} // namespace quern

/* Parameters that take the place of the call. */
#define QUERN_CALLER const char *file = __builtin_FILE(), unsigned line = __builtin_LINE()

inline void __syncthreads(QUERN_CALLER)
{
    quern::barrier(file, line);
}

inline int __syncthreads_count(int predicate, QUERN_CALLER)
{
    quern::this_block()->n_true += predicate != 0;
    quern::barrier(file, line);
    return quern::this_block()->n_were_true;
}

inline int __syncthreads_or(int predicate, QUERN_CALLER)
{
    return __syncthreads_count(predicate, file, line) != 0;
}
inline int __syncthreads_and(int predicate, QUERN_CALLER)
{
    return __syncthreads_count(!predicate, file, line) == 0;
}

inline void __threadfence_block()
{
    __asm__ volatile("" ::: "memory");
}
QUERN_UNWATCHED inline void __threadfence()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
inline void __threadfence_system()
{
    __threadfence();
}
inline void __nanosleep(unsigned)
{
    quern::wait(QN_WAIT_YIELD, 0);
}

[[noreturn]] inline void __trap(QUERN_CALLER)
{
    quern::fail("called __trap()", nullptr, file, line);
}
[[noreturn]] inline void __brkpt(QUERN_CALLER)
{
    quern::fail("called __brkpt()", nullptr, file, line);
}

/* Stands in for the C library's, which assert() calls. */
extern "C" inline void __assert_fail(const char *assertion, const char *file, unsigned line,
                                     const char *) noexcept
{
    quern::fail("failed the assertion", assertion, file, line);
}
