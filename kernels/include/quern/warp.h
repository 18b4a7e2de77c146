/* Shuffles, votes, matches and reductions within a warp. */
#pragma once

#include "threads.h"

namespace quern
{

inline unsigned lane()
{
    return quern_fiber->rank % warpSize;
}

template <class Value> inline uint64_t to_word(const Value &value)
{
    static_assert(sizeof(Value) <= sizeof(uint64_t), "lanes exchange at most 8 bytes at a time");
    uint64_t word = 0;
    __builtin_memcpy(&word, (const void *)&value, sizeof value);
    return word;
}

template <class Value> inline Value from_word(uint64_t word, Value value)
{
    __builtin_memcpy((void *)&value, &word, sizeof value);
    return value;
}

/* What the lanes that met had to offer. Valid until this thread next waits. */
struct Meeting {
    const uint64_t *values;
    unsigned members, votes;
};

template <class Value> inline Meeting meet(unsigned mask, const Value &value)
{
    quern_fiber->value = to_word(value);
    const QnFiber *self = wait(QN_WAIT_LANES, mask);
    return {this_block()->values + self->rank / warpSize * warpSize, self->members, self->votes};
}

/* CUDA does not say what a lane that takes no part gives; here it is 0. */
template <class Value> inline Value shuffle(unsigned mask, Value value, unsigned source)
{
    Meeting meeting = meet(mask, value);
    return from_word(meeting.members >> source & 1 ? meeting.values[source] : 0, value);
}

template <class Value, class Combine> inline Value reduce_lanes(unsigned mask, Value value, Combine combine)
{
    Meeting meeting = meet(mask, value);
    Value total = from_word(meeting.values[__builtin_ctz(meeting.members)], value);
    for (unsigned rest = meeting.members; (rest &= rest - 1);)
        total = combine(total, from_word(meeting.values[__builtin_ctz(rest)], value));
    return total;
}

template <class Value> inline unsigned lanes_holding(const Meeting &meeting, const Value &value)
{
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < warpSize; lane++)
        lanes |= unsigned(meeting.values[lane] == to_word(value)) << lane;
    return lanes & meeting.members;
}

} // namespace quern

#define QUERN_SHUFFLES(Value)                                                                                \
    inline Value __shfl_sync(unsigned mask, Value value, int source, int width = warpSize)                   \
    {                                                                                                        \
        return quern::shuffle(mask, value, (quern::lane() & -width) | (source & (width - 1)));               \
    }                                                                                                        \
    inline Value __shfl_up_sync(unsigned mask, Value value, unsigned delta, int width = warpSize)            \
    {                                                                                                        \
        unsigned lane = quern::lane();                                                                       \
        delta %= warpSize;                                                                                   \
        return quern::shuffle(mask, value, (lane & (width - 1)) < delta ? lane : lane - delta);              \
    }                                                                                                        \
    inline Value __shfl_down_sync(unsigned mask, Value value, unsigned delta, int width = warpSize)          \
    {                                                                                                        \
        unsigned lane = quern::lane(), source = lane + delta % warpSize;                                     \
        return quern::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source);                   \
    }                                                                                                        \
    inline Value __shfl_xor_sync(unsigned mask, Value value, int flip, int width = warpSize)                 \
    {                                                                                                        \
        unsigned lane = quern::lane(), source = (lane ^ flip) % warpSize;                                    \
        return quern::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source);                   \
    }

QUERN_SHUFFLES(int)
QUERN_SHUFFLES(unsigned)
QUERN_SHUFFLES(long)
QUERN_SHUFFLES(unsigned long)
QUERN_SHUFFLES(long long)
QUERN_SHUFFLES(unsigned long long)
QUERN_SHUFFLES(float)
QUERN_SHUFFLES(double)

inline void __syncwarp(unsigned mask = ~0U)
{
    quern::wait(QN_WAIT_LANES, mask);
}
inline unsigned __activemask(unsigned line = __builtin_LINE())
{
    return quern::wait(QN_WAIT_CONVERGE, line)->members;
}
inline unsigned __ballot_sync(unsigned mask, int predicate)
{
    return quern::meet(mask, predicate).votes;
}
inline int __any_sync(unsigned mask, int predicate)
{
    return __ballot_sync(mask, predicate) != 0;
}
inline int __all_sync(unsigned mask, int predicate)
{
    return __ballot_sync(mask, !predicate) == 0;
}

inline int __uni_sync(unsigned mask, int predicate)
{
    quern::Meeting meeting = quern::meet(mask, predicate);
    return meeting.votes == 0 || meeting.votes == meeting.members;
}

template <class Value> inline unsigned __match_any_sync(unsigned mask, Value value)
{
    return quern::lanes_holding(quern::meet(mask, value), value);
}

template <class Value> inline unsigned __match_all_sync(unsigned mask, Value value, int *are_alike)
{
    quern::Meeting meeting = quern::meet(mask, value);
    *are_alike = quern::lanes_holding(meeting, value) == meeting.members;
    return *are_alike ? mask : 0;
}

#define QUERN_REDUCE(name, Value, combined)                                                                  \
    inline Value __reduce_##name##_sync(unsigned mask, Value value)                                          \
    {                                                                                                        \
        return quern::reduce_lanes(mask, value, [](Value a, Value b) -> Value { return combined; });         \
    }

QUERN_REDUCE(add, int, unsigned(a) + b)
QUERN_REDUCE(min, int, a < b ? a : b)
QUERN_REDUCE(max, int, a > b ? a : b)
QUERN_REDUCE(add, unsigned, a + b)
QUERN_REDUCE(min, unsigned, a < b ? a : b)
QUERN_REDUCE(max, unsigned, a > b ? a : b)
QUERN_REDUCE(and, unsigned, (a & b))
QUERN_REDUCE(or, unsigned, a | b)
QUERN_REDUCE(xor, unsigned, a ^ b)
