/* CUDA's intrinsics for a word that holds four bytes or two halves. */
#pragma once

#include "device_math.h"

#include <stdlib.h>

namespace quern
{

/* With `Sums` the lanes' results are added up, and otherwise packed. */
template <class Lane, bool Sums, class Operation>
inline unsigned each_lane(unsigned a, unsigned b, Operation operation)
{
    constexpr unsigned bits = 8 * sizeof(Lane), mask = (1U << bits) - 1;
    unsigned result = 0;
    for (unsigned shift = 0; shift < 32; shift += bits)
        result += (operation(Lane(a >> shift), Lane(b >> shift)) & mask) << (Sums ? 0 : shift);
    return result;
}

template <class Lane> inline int clamped(int value)
{
    constexpr int count = 1 << 8 * sizeof(Lane), least = Lane(-1) < 0 ? -count / 2 : 0;
    return min(max(value, least), least + count - 1);
}

} // namespace quern

/* `result` is an expression in the ints `a` and `b`, and the type `Lane`. */
#define QUERN_PACKED_AS(name, Type, parameters, second, sums, result)                                        \
    template <class Lane = Type> inline unsigned name parameters                                             \
    {                                                                                                        \
        return quern::each_lane<Lane, sums>(x, second, [](int a, int b) -> int { return result; });          \
    }
#define QUERN_PACKED(name, sign, ...)                                                                        \
    QUERN_PACKED_AS(__v##name##2, sign short, __VA_ARGS__)                                                   \
    QUERN_PACKED_AS(__v##name##4, sign char, __VA_ARGS__)
#define QUERN_PACKED_UNARY(name, result) QUERN_PACKED(name, signed, (unsigned x), 0, false, result)
#define QUERN_PACKED_BINARY(name, sign, sums, result)                                                        \
    QUERN_PACKED(name, sign, (unsigned x, unsigned y), y, sums, result)
#define QUERN_PACKED_PAIR(name, suffix, sums, result)                                                        \
    QUERN_PACKED_BINARY(name##s##suffix, signed, sums, result)                                               \
    QUERN_PACKED_BINARY(name##u##suffix, unsigned, sums, result)
#define QUERN_PACKED_EQUALITY(name, test)                                                                    \
    QUERN_PACKED_BINARY(set##name, unsigned, false, test)                                                    \
    QUERN_PACKED_BINARY(cmp##name, unsigned, false, -(test))
#define QUERN_PACKED_ORDER(name, test)                                                                       \
    QUERN_PACKED_PAIR(set##name, , false, test) QUERN_PACKED_PAIR(cmp##name, , false, -(test))

QUERN_PACKED_UNARY(abs, abs(a))
QUERN_PACKED_UNARY(neg, -a)
QUERN_PACKED_UNARY(absss, quern::clamped<Lane>(abs(a)))
QUERN_PACKED_UNARY(negss, quern::clamped<Lane>(-a))
QUERN_PACKED_BINARY(add, unsigned, false, a + b)
QUERN_PACKED_BINARY(sub, unsigned, false, a - b)
QUERN_PACKED_BINARY(haddu, unsigned, false, (a + b) >> 1)
QUERN_PACKED_PAIR(add, s, false, quern::clamped<Lane>(a + b))
QUERN_PACKED_PAIR(sub, s, false, quern::clamped<Lane>(a - b))
QUERN_PACKED_PAIR(avg, , false, (a + b + (a + b >= 0)) >> 1)
QUERN_PACKED_PAIR(min, , false, min(a, b))
QUERN_PACKED_PAIR(max, , false, max(a, b))
QUERN_PACKED_PAIR(absdiff, , false, abs(a - b))
QUERN_PACKED_PAIR(sad, , true, abs(a - b))
QUERN_PACKED_EQUALITY(eq, a == b)
QUERN_PACKED_EQUALITY(ne, a != b)
QUERN_PACKED_ORDER(lt, a < b)
QUERN_PACKED_ORDER(le, a <= b)
QUERN_PACKED_ORDER(gt, a > b)
QUERN_PACKED_ORDER(ge, a >= b)
