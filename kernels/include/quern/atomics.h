/* CUDA's atomic functions. Like a GPU's, they order nothing but themselves. */
#pragma once

#include "threads.h"

namespace quern
{

/* A thread whose atomic changed nothing may be spinning on another of its block. Only in lockstep can that
 * other have been interrupted while it holds a lock. */
template <class Value> QUERN_UNWATCHED inline Value polled(Value old, [[maybe_unused]] bool changed_nothing)
{
#ifdef QUERN_LOCKSTEP
    if (changed_nothing)
        wait(QN_WAIT_YIELD, 0);
#endif
    return old;
}

template <class Value, class Change> QUERN_UNWATCHED inline Value atomic_update(Value *address, Change change)
{
    Value old = {};
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    for (;;) {
        Value updated = change(old);
        if (__atomic_compare_exchange(address, &old, &updated, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return old;
    }
}

template <class Value> QUERN_UNWATCHED inline Value atomic_exchange(Value *address, Value value)
{
    Value old;
    __atomic_exchange(address, &value, &old, __ATOMIC_ACQ_REL);
    return polled(old, old == value);
}

} // namespace quern

/* Each has three scopes, which are alike here. */
#define QUERN_ATOMIC_AS(name, Value, ...)                                                                    \
    QUERN_UNWATCHED inline Value name(Value *address, Value value)                                           \
    {                                                                                                        \
        return __VA_ARGS__;                                                                                  \
    }
#define QUERN_ATOMIC(name, Value, ...)                                                                       \
    QUERN_ATOMIC_AS(name, Value, __VA_ARGS__)                                                                \
    QUERN_ATOMIC_AS(name##_block, Value, __VA_ARGS__)                                                        \
    QUERN_ATOMIC_AS(name##_system, Value, __VA_ARGS__)

#define QUERN_ATOMIC_FETCH(name, Value, operation)                                                           \
    QUERN_ATOMIC(name, Value,                                                                                \
                 quern::polled(__atomic_fetch_##operation(address, value, __ATOMIC_RELAXED), !value))
#define QUERN_ATOMIC_UPDATE(name, Value, updated)                                                            \
    QUERN_ATOMIC(name, Value, quern::atomic_update(address, [value](Value old) -> Value { return updated; }))

#define QUERN_ATOMIC_CAS(name, Value)                                                                        \
    QUERN_UNWATCHED inline Value name(Value *address, Value expected, Value value)                           \
    {                                                                                                        \
        bool swapped = __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_ACQ_REL,       \
                                                   __ATOMIC_ACQUIRE);                                        \
        return quern::polled(expected, !swapped || expected == value);                                       \
    }

#define QUERN_INTEGER_ATOMICS(Value)                                                                         \
    QUERN_ATOMIC_FETCH(atomicAnd, Value, and)                                                                \
    QUERN_ATOMIC_FETCH(atomicOr, Value, or)                                                                  \
    QUERN_ATOMIC_FETCH(atomicXor, Value, xor)                                                                \
    QUERN_ATOMIC_UPDATE(atomicMin, Value, value < old ? value : old)                                         \
    QUERN_ATOMIC_UPDATE(atomicMax, Value, value > old ? value : old)

#define QUERN_WORD_ATOMICS(Value)                                                                            \
    QUERN_INTEGER_ATOMICS(Value)                                                                             \
    QUERN_ATOMIC_FETCH(atomicAdd, Value, add)                                                                \
    QUERN_ATOMIC(atomicExch, Value, quern::atomic_exchange(address, value))                                  \
    QUERN_ATOMIC_CAS(atomicCAS, Value)                                                                       \
    QUERN_ATOMIC_CAS(atomicCAS_block, Value)                                                                 \
    QUERN_ATOMIC_CAS(atomicCAS_system, Value)

QUERN_WORD_ATOMICS(int)
QUERN_WORD_ATOMICS(unsigned)
QUERN_WORD_ATOMICS(unsigned long long)
QUERN_INTEGER_ATOMICS(long long)
QUERN_ATOMIC_CAS(atomicCAS, unsigned short)
QUERN_ATOMIC_FETCH(atomicSub, int, sub)
QUERN_ATOMIC_FETCH(atomicSub, unsigned, sub)
QUERN_ATOMIC_UPDATE(atomicInc, unsigned, old >= value ? 0 : old + 1)
QUERN_ATOMIC_UPDATE(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
QUERN_ATOMIC_UPDATE(atomicAdd, float, old + value)
QUERN_ATOMIC_UPDATE(atomicAdd, double, old + value)
QUERN_ATOMIC(atomicExch, float, quern::atomic_exchange(address, value))
