/* What CUDA code compiled for a CPU shares with the backend that runs it. This header is both C and C++.
 *
 * One OS thread runs one block at a time. Each CUDA thread that may wait is a fiber. The scheduler chains
 * those that can run, and ends the chain with itself; a fiber runs until it waits, says what for, and jumps
 * straight to the next. */
#pragma once

#include <stdint.h>

enum {
    QN_WARP_THREADS = 32,
    QN_MAX_BLOCK_THREADS = 1024,
    QN_MAX_ROW_THREADS = 1 << 30,
    QN_REGION_BYTES = 1 << 30
};

/* A wait is its kind in the upper half of a word, and a key in the lower. */
typedef enum {
    QN_WAIT_NONE,    /* the thread has returned */
    QN_WAIT_BARRIER, /* for its block; the key is the line, or 0 for a barrier that matches any other */
    QN_WAIT_TILE,    /* for its tile of several warps; the key is the tile's size */
    QN_WAIT_LANES,   /* for the lanes of its warp that the key has a bit for */
    /* The rest wait for no one. When a warp has nothing else to run, those with the least wait go on. */
    QN_WAIT_STEP,     /* the key is a place in the code */
    QN_WAIT_CONVERGE, /* the key is the line */
    QN_WAIT_YIELD,
} QnWaitKind;

typedef struct {
    uint32_t x, y, z;
} QnIndex;

typedef struct QnFiber {
    void *stack, *frame, *resume; /* known by their offsets to qn_fiber_switch */
    struct QnFiber *next;
    uint64_t wait;
    const char *file; /* of a barrier */
    QnIndex thread;
    uint32_t rank; /* in the block */

    uint64_t value;          /* what it offers to the others of its warp or tile */
    uint32_t members, votes; /* the lanes that went on with it, and those of them whose value is not 0 */
    uint32_t last_place; /* in lockstep: where it last was, and whether it then wrote to volatile memory */
    uint32_t has_written;
} __attribute__((aligned(64))) QnFiber;

typedef struct {
    const char *what; /* NULL while all is well */
    const char *assertion, *file;
    uint32_t line;
    QnIndex block, thread;
    uint32_t is_unplaced; /* only `what` is known */
} QnFault;

/* It starts an aligned region that also holds its fibers' stacks, so the stack pointer leads to it. */
typedef struct {
    QnFiber scheduler;
    char *thread_local_data; /* the program's, once it has been looked up */
    void *const *arguments;  /* each parameter's value */
    void *shared;            /* dynamic shared memory, at one address for the life of the OS thread */
    QnIndex grid, size, index;
    uint32_t n_blocks;             /* for `rows`: how many to run, along x from `index` */
    uint64_t any_wait, every_wait; /* the bitwise or, and the bitwise and, of the waits in this chain */
    uint32_t n_true;               /* predicates given to the barrier that is filling */
    uint32_t n_were_true;          /* and to the one that last opened */
    QnFault fault;
    uint64_t values[QN_MAX_BLOCK_THREADS]; /* by rank: the value that each thread last went on from */
} QnBlock;

/* Where fibers start. Neither returns; each goes round again when it is resumed after QN_WAIT_NONE. */
typedef struct {
    void (*thread)(QnFiber *self); /* one thread of each block */
    void (*rows)(QnFiber *self);   /* every thread, for a kernel that never waits */
} QnEntry;

/* Suspends `from` and resumes `to`; gives `from` once that is resumed. A new fiber gets `to` as
 * its argument. Declaring every register lost has the compiler save only the live ones, and a jump, unlike
 * a return, is predicted. */
static inline __attribute__((always_inline)) QnFiber *qn_fiber_switch(QnFiber *from, QnFiber *to)
{
#if defined(__x86_64__)
    __asm__ volatile("lea 1f(%%rip), %%rax\n"
                     "mov %%rsp, 0(%[from]); mov %%rbp, 8(%[from]); mov %%rax, 16(%[from])\n"
                     "mov 0(%[to]), %%rsp; mov 8(%[to]), %%rbp; jmp *16(%[to])\n"
                     "1:"
                     : [to] "+D"(to), [from] "+S"(from)
                     :
                     : "memory", "cc", "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13",
                       "r14", "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",
                       "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
#ifdef __AVX512F__
                       "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24",
                       "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3",
                       "k4", "k5", "k6", "k7",
#endif
#ifdef __APX_F__
                       "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27",
                       "r28", "r29", "r30", "r31",
#endif
                       "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)");
    return to;
#elif defined(__aarch64__)
    register QnFiber *x0 __asm__("x0") = to;
    register QnFiber *x1 __asm__("x1") = from;
    __asm__ volatile("adr x16, 1f; mov x17, sp; stp x17, x29, [x1]; str x16, [x1, 16]\n"
                     "ldp x17, x29, [x0]; ldr x16, [x0, 16]; mov sp, x17; br x16\n"
                     "1: hint 36" /* a landing pad, where branch targets are checked */
                     : "+r"(x0), "+r"(x1)
                     :
                     : "memory", "cc", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12",
                       "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24",
                       "x25", "x26", "x27", "x28", "x30",
#ifdef __ARM_FEATURE_SVE
                       "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9", "p10", "p11", "p12", "p13",
                       "p14", "p15",
#endif
                       "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13",
                       "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25",
                       "v26", "v27", "v28", "v29", "v30", "v31");
    return x0;
#else
#error "CUDA on CPUs needs x86-64 or AArch64"
#endif
}
