/* The two ways into a kernel. The backend appends a use of quern::entry for each kernel that a job names. */
#pragma once

#include "threads.h"

namespace quern
{

/* A parameter's value, copied bit for bit as a launch does. */
template <class Value> struct Argument {
    union {
        Value value;
    };
    QUERN_INLINE explicit Argument(const void *bytes)
    {
        __builtin_memcpy((void *)&value, bytes, sizeof value);
    }
    QUERN_INLINE ~Argument()
    {
    }
    QUERN_INLINE Value &get()
    {
        return value;
    }
};

template <class Value> struct Argument<Value &> : Argument<Value *> {
    using Argument<Value *>::Argument;
    QUERN_INLINE Value &get()
    {
        return *this->value;
    }
};

/* Without dim3's constructor, in which lockstep would let the other threads start. */
QUERN_INLINE void enter(const QnBlock *block)
{
    gridDim.x = block->grid.x, gridDim.y = block->grid.y, gridDim.z = block->grid.z;
    blockDim.x = block->size.x, blockDim.y = block->size.y, blockDim.z = block->size.z;
    blockIdx = {block->index.x, block->index.y, block->index.z};
}

/* Hides where a value came from. A function that is called through this is not copied into its caller. */
template <class Value> QUERN_INLINE Value opaque(Value value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* GCC splits a loop at one test of the index, and no more. With the grid's first threads run apart, a
 * stencil's `i > 0` is known to hold, and `i < n - 1` is that one. */
constexpr int edge = 8;

template <auto Kernel, class... Arguments>
QUERN_INLINE void run_edge(unsigned first_block, unsigned end_block, Arguments &...arguments)
{
    for (unsigned i = first_block * blockDim.x; i < edge && i < end_block * blockDim.x; i++) {
        blockIdx.x = i / blockDim.x;
        threadIdx.x = i % blockDim.x;
        opaque(Kernel)(arguments.get()...);
    }
}

/* The loop counts the index in the grid, as an int, and derives threadIdx.x from it. In the kernel's
 * `blockIdx.x * blockDim.x + threadIdx.x` the product then cancels, which leaves an index that cannot wrap
 * round: only such a one is vectorised. The backend sends no wider grid this way. */
template <auto Kernel, class... Arguments> QUERN_INLINE void run_row(Arguments &...arguments)
{
    const int first = blockIdx.x * blockDim.x, end = first + int(blockDim.x);
    /* In a form whose range the optimiser can see. */
    const int start = edge + (opaque(first < edge ? 0 : first - edge) & (QN_MAX_ROW_THREADS - 1));
    for (int i = start; i < end; i++) {
        threadIdx.x = i - blockIdx.x * blockDim.x;
        Kernel(arguments.get()...);
    }
}

/* Goes along each row of threads through all the blocks, which is the order that memory usually has. The
 * inner loop makes no call of its own, so the indices can stay in registers. */
template <auto Kernel, class... Arguments>
QUERN_INLINE void run_rows(const QnBlock *block, Arguments... arguments)
{
    enter(block);
    const unsigned first = blockIdx.x, end = first + block->n_blocks;
    for (unsigned z = 0; z < blockDim.z; z++)
        for (unsigned y = 0; y < blockDim.y; y++) {
            threadIdx.z = z;
            threadIdx.y = y;
            run_edge<Kernel>(first, end, arguments...);
            for (unsigned x = first; x < end; x++) {
                blockIdx.x = x;
                run_row<Kernel>(arguments...);
            }
        }
}

template <unsigned... Index> struct Indices {
};

template <auto Kernel, class Order, class... Parameters> struct Entry;

template <auto Kernel, unsigned... Index, class... Parameters>
struct Entry<Kernel, Indices<Index...>, Parameters...> {
    QUERN_UNWATCHED static void thread(QnFiber *self)
    {
        QnBlock *block = this_block();
        quern_fiber = self;
        threadIdx = {self->thread.x, self->thread.y, self->thread.z};
        for (;;) {
            if (self->rank == 0)
                enter(block);
#ifdef QUERN_LOCKSTEP
            self->last_place = self->has_written = 0;
#endif
            opaque(Kernel)(Argument<Parameters>(block->arguments[Index]).get()...);
            wait(QN_WAIT_NONE, 0);
        }
    }

    __attribute__((flatten)) static void rows(QnFiber *self)
    {
        QnBlock *block = this_block();
        for (;;) {
            run_rows<Kernel>(block, Argument<Parameters>(block->arguments[Index])...);
            self = qn_fiber_switch(self, &block->scheduler);
        }
    }
};

/* Rows are left out for a kernel that is sure to wait. */
template <auto Kernel, bool HasRows, class... Parameters> constexpr QnEntry entry(void (*)(Parameters...))
{
    using Ways = Entry<Kernel, Indices<__integer_pack(unsigned(sizeof...(Parameters)))...>, Parameters...>;
    if constexpr (HasRows)
        return {Ways::thread, Ways::rows};
    else
        return {Ways::thread, nullptr};
}

} // namespace quern

#if defined(__x86_64__)
/* The compiler calls this in every function, and often in every round of a loop, that uses shared memory or
 * an index. glibc's is slow, and before 2.39 slower still once another program has been loaded. */
extern "C" char *__real___tls_get_addr(const uintptr_t *module_and_offset);
extern "C" QUERN_UNWATCHED __attribute__((used, weak)) char *
__wrap___tls_get_addr(const uintptr_t *module_and_offset)
{
    char *&data = quern::this_block()->thread_local_data;
    if (__builtin_expect(!data, false))
        data = __real___tls_get_addr(module_and_offset) - module_and_offset[1];
    return data + module_and_offset[1];
}
#endif
