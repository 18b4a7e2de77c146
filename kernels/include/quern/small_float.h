/* All that half and bfloat16 have in common. Arithmetic is done in float, which has more than twice their
 * digits, so that rounding its result gives the correctly rounded one. */
#pragma once

#include "atomics.h"
#include "intrinsics.h"
#include "warp.h"

#include <type_traits>

namespace quern
{

template <class Value>
using IfNumber = std::enable_if_t<std::is_arithmetic_v<Value> || std::is_enum_v<Value>, int>;

/* Rounds to odd, after which rounding to fewer digits is as right as if done at once. */
template <class Number> constexpr float to_odd_float(Number number)
{
    if constexpr (__is_same(Number, float))
        return number;
    double value = double(number);
    float nearest = float(value);
    if (nearest == value || value != value)
        return nearest;
    return bits_as<float>((bits_as<uint32_t>(nearest) - (__builtin_fabs(nearest) > __builtin_fabs(value))) |
                          1);
}

/* `whole` rounds to a whole number, and so tells which way is wanted. */
template <class Small, class Whole> inline Small directed(double value, Whole whole)
{
    Small nearest = value;
    double error = float(nearest) - value;
    bool goes_up = whole(copysign(0.5, value)) > copysign(0.5, value);
    if (whole(0.25) + whole(0.75) == 1 || !(goes_up ? error < 0 : error > 0))
        return nearest;
    return bits_as<Small>(uint16_t(bits_as<uint16_t>(nearest) + (goes_up == (value > 0) ? 1 : -1)));
}

} // namespace quern

/* `narrow` gives the bits nearest to a float, and `widen` gives them back. */
#define QUERN_SMALL_TYPES(Small, Pair, narrow, widen)                                                        \
    struct Small##_raw {                                                                                     \
        unsigned short x;                                                                                    \
    };                                                                                                       \
    struct alignas(4) Pair##_raw {                                                                           \
        unsigned short x, y;                                                                                 \
    };                                                                                                       \
    struct Small {                                                                                           \
        Small() = default;                                                                                   \
        constexpr Small(Small##_raw raw) : bits(raw.x)                                                       \
        {                                                                                                    \
        }                                                                                                    \
        template <class Number, quern::IfNumber<Number> = 0>                                                 \
        constexpr Small(Number number) : bits(narrow(quern::to_odd_float(number)))                           \
        {                                                                                                    \
        }                                                                                                    \
        operator float() const                                                                               \
        {                                                                                                    \
            return widen(bits);                                                                              \
        }                                                                                                    \
        operator float() const volatile                                                                      \
        {                                                                                                    \
            return widen(bits);                                                                              \
        }                                                                                                    \
        operator Small##_raw() const                                                                         \
        {                                                                                                    \
            return {bits};                                                                                   \
        }                                                                                                    \
                                                                                                             \
      private:                                                                                               \
        unsigned short bits;                                                                                 \
    };                                                                                                       \
    struct alignas(4) Pair {                                                                                 \
        Small x, y;                                                                                          \
        Pair() = default;                                                                                    \
        constexpr Pair(Small x, Small y) : x(x), y(y)                                                        \
        {                                                                                                    \
        }                                                                                                    \
        constexpr Pair(Pair##_raw raw) : x(Small##_raw{raw.x}), y(Small##_raw{raw.y})                        \
        {                                                                                                    \
        }                                                                                                    \
        operator Pair##_raw() const                                                                          \
        {                                                                                                    \
            return quern::bits_as<Pair##_raw>(*this);                                                        \
        }                                                                                                    \
    };

#define QUERN_SMALL_UNARY(Small, Pair, name, pair_name, result)                                              \
    inline Small name(Small given)                                                                           \
    {                                                                                                        \
        float a = given;                                                                                     \
        return result;                                                                                       \
    }                                                                                                        \
    inline Pair pair_name(Pair a)                                                                            \
    {                                                                                                        \
        return {name(a.x), name(a.y)};                                                                       \
    }
#define QUERN_SMALL_BINARY(Small, Pair, name, pair_name, result)                                             \
    inline Small name(Small left, Small right)                                                               \
    {                                                                                                        \
        float a = left, b = right;                                                                           \
        return result;                                                                                       \
    }                                                                                                        \
    inline Pair pair_name(Pair a, Pair b)                                                                    \
    {                                                                                                        \
        return {name(a.x, b.x), name(a.y, b.y)};                                                             \
    }
#define QUERN_SMALL_FUSED(Small, Pair, suffix, result)                                                       \
    inline Small __hfma##suffix(Small left, Small right, Small addend)                                       \
    {                                                                                                        \
        double a = double(left) * double(right) + double(addend);                                            \
        return result;                                                                                       \
    }                                                                                                        \
    inline Pair __hfma2##suffix(Pair a, Pair b, Pair c)                                                      \
    {                                                                                                        \
        return {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)};                               \
    }

#define QUERN_SMALL_OPERATOR(Small, Pair, name, pair_name, sign)                                             \
    QUERN_SMALL_BINARY(Small, Pair, name, pair_name, a sign b)                                               \
    QUERN_SMALL_BINARY(Small, Pair, name##_rn, pair_name##_rn, a sign b)                                     \
    QUERN_SMALL_BINARY(Small, Pair, name##_sat, pair_name##_sat, __saturatef(a sign b))                      \
    QUERN_SMALL_BINARY(Small, Pair, operator sign, operator sign, a sign b)                                  \
    inline Small &operator sign##=(Small &a, Small b)                                                        \
    {                                                                                                        \
        return a = a sign b;                                                                                 \
    }                                                                                                        \
    inline Pair &operator sign##=(Pair &a, Pair b)                                                           \
    {                                                                                                        \
        return a = a sign b;                                                                                 \
    }

#define QUERN_SMALL_TEST(Small, Pair, name, result)                                                          \
    inline bool __h##name(Small left, Small right)                                                           \
    {                                                                                                        \
        float a = left, b = right;                                                                           \
        return result;                                                                                       \
    }                                                                                                        \
    inline Pair __h##name##2(Pair a, Pair b)                                                                 \
    {                                                                                                        \
        return {__h##name(a.x, b.x), __h##name(a.y, b.y)};                                                   \
    }                                                                                                        \
    inline bool __hb##name##2(Pair a, Pair b)                                                                \
    {                                                                                                        \
        return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                                   \
    }
#define QUERN_SMALL_COMPARISON(Small, Pair, name, sign, as_operator)                                         \
    QUERN_SMALL_TEST(Small, Pair, name, a sign b && !isunordered(a, b))                                      \
    QUERN_SMALL_TEST(Small, Pair, name##u, a sign b || isunordered(a, b))                                    \
    inline bool operator sign(Small a, Small b)                                                              \
    {                                                                                                        \
        return __h##as_operator(a, b);                                                                       \
    }                                                                                                        \
    inline bool operator sign(Pair a, Pair b)                                                                \
    {                                                                                                        \
        return __hb##as_operator##2(a, b);                                                                   \
    }

#define QUERN_SMALL_MATH(Small, Pair, name, function)                                                        \
    QUERN_SMALL_UNARY(Small, Pair, h##name, h2##name, function(a))

#define QUERN_SMALL_ARITHMETIC(...)                                                                          \
    QUERN_SMALL_OPERATOR(__VA_ARGS__, __hadd, __hadd2, +)                                                    \
    QUERN_SMALL_OPERATOR(__VA_ARGS__, __hsub, __hsub2, -)                                                    \
    QUERN_SMALL_OPERATOR(__VA_ARGS__, __hmul, __hmul2, *)                                                    \
    QUERN_SMALL_OPERATOR(__VA_ARGS__, __hdiv, __h2div, /)                                                    \
    QUERN_SMALL_FUSED(__VA_ARGS__, , a)                                                                      \
    QUERN_SMALL_FUSED(__VA_ARGS__, _sat, a > 0 ? fmin(a, 1.0) : 0)                                           \
    QUERN_SMALL_FUSED(__VA_ARGS__, _relu, a < 0 ? 0 : a)                                                     \
    QUERN_SMALL_BINARY(__VA_ARGS__, __hmin, __hmin2, fminf(a, b))                                            \
    QUERN_SMALL_BINARY(__VA_ARGS__, __hmax, __hmax2, fmaxf(a, b))                                            \
    QUERN_SMALL_BINARY(__VA_ARGS__, __hmin_nan, __hmin2_nan, isunordered(a, b) ? NAN : fminf(a, b))          \
    QUERN_SMALL_BINARY(__VA_ARGS__, __hmax_nan, __hmax2_nan, isunordered(a, b) ? NAN : fmaxf(a, b))          \
    QUERN_SMALL_UNARY(__VA_ARGS__, __habs, __habs2, fabsf(a))                                                \
    QUERN_SMALL_UNARY(__VA_ARGS__, __hneg, __hneg2, -a)                                                      \
    QUERN_SMALL_UNARY(__VA_ARGS__, operator-, operator-, -a)                                                 \
    QUERN_SMALL_UNARY(__VA_ARGS__, operator+, operator+, a)                                                  \
    QUERN_SMALL_COMPARISON(__VA_ARGS__, eq, ==, eq)                                                          \
    QUERN_SMALL_COMPARISON(__VA_ARGS__, ne, !=, neu)                                                         \
    QUERN_SMALL_COMPARISON(__VA_ARGS__, lt, <, lt)                                                           \
    QUERN_SMALL_COMPARISON(__VA_ARGS__, le, <=, le)                                                          \
    QUERN_SMALL_COMPARISON(__VA_ARGS__, gt, >, gt)                                                           \
    QUERN_SMALL_COMPARISON(__VA_ARGS__, ge, >=, ge)                                                          \
    QUERN_SMALL_MATH(__VA_ARGS__, ceil, ceilf)                                                               \
    QUERN_SMALL_MATH(__VA_ARGS__, floor, floorf)                                                             \
    QUERN_SMALL_MATH(__VA_ARGS__, rint, rintf)                                                               \
    QUERN_SMALL_MATH(__VA_ARGS__, trunc, truncf)                                                             \
    QUERN_SMALL_MATH(__VA_ARGS__, sqrt, sqrtf)                                                               \
    QUERN_SMALL_MATH(__VA_ARGS__, rsqrt, rsqrtf)                                                             \
    QUERN_SMALL_MATH(__VA_ARGS__, exp, expf)                                                                 \
    QUERN_SMALL_MATH(__VA_ARGS__, exp2, exp2f)                                                               \
    QUERN_SMALL_MATH(__VA_ARGS__, exp10, exp10f)                                                             \
    QUERN_SMALL_MATH(__VA_ARGS__, log, logf)                                                                 \
    QUERN_SMALL_MATH(__VA_ARGS__, log2, log2f)                                                               \
    QUERN_SMALL_MATH(__VA_ARGS__, log10, log10f)                                                             \
    QUERN_SMALL_MATH(__VA_ARGS__, sin, sinf)                                                                 \
    QUERN_SMALL_MATH(__VA_ARGS__, cos, cosf)                                                                 \
    QUERN_SMALL_MATH(__VA_ARGS__, tanh, tanhf)                                                               \
    QUERN_SMALL_UNARY(__VA_ARGS__, hrcp, h2rcp, 1 / a)

#define QUERN_TO_SMALL(suffix, mode, whole, name, Small, From)                                               \
    QUERN_FALLBACK Small name##_##suffix(From value)                                                         \
    {                                                                                                        \
        return quern::directed<Small>(value, [](double x) { return whole(x); });                             \
    }
#define QUERN_SMALL_INTEGER(small, Small, integer, Integer)                                                  \
    QUERN_ROUNDINGS(QUERN_TO_INTEGER, __##small##2##integer, Integer, Small, float)                          \
    QUERN_ROUNDINGS(QUERN_TO_SMALL, __##integer##2##small, Small, Integer)

/* `small` is the type's name within the names of functions. */
#define QUERN_SMALL_FLOAT(small, Small, Pair)                                                                \
    QUERN_SMALL_ARITHMETIC(Small, Pair)                                                                      \
    QUERN_ROUNDINGS(QUERN_TO_SMALL, __float2##small, Small, float)                                           \
    QUERN_SMALL_INTEGER(small, Small, short, short)                                                          \
    QUERN_SMALL_INTEGER(small, Small, ushort, unsigned short)                                                \
    QUERN_SMALL_INTEGER(small, Small, int, int)                                                              \
    QUERN_SMALL_INTEGER(small, Small, uint, unsigned)                                                        \
    QUERN_SMALL_INTEGER(small, Small, ll, long long)                                                         \
    QUERN_SMALL_INTEGER(small, Small, ull, unsigned long long)                                               \
    QUERN_SHUFFLES(Small)                                                                                    \
    QUERN_SHUFFLES(Pair)                                                                                     \
    QUERN_ATOMIC_UPDATE(atomicAdd, Small, old + value)                                                       \
    QUERN_ATOMIC_UPDATE(atomicAdd, Pair, old + value)                                                        \
    inline Small &operator++(Small &a)                                                                       \
    {                                                                                                        \
        return a += 1;                                                                                       \
    }                                                                                                        \
    inline Small &operator--(Small &a)                                                                       \
    {                                                                                                        \
        return a -= 1;                                                                                       \
    }                                                                                                        \
    inline Small operator++(Small &a, int)                                                                   \
    {                                                                                                        \
        Small old = a;                                                                                       \
        return ++a, old;                                                                                     \
    }                                                                                                        \
    inline Small operator--(Small &a, int)                                                                   \
    {                                                                                                        \
        Small old = a;                                                                                       \
        return --a, old;                                                                                     \
    }                                                                                                        \
    inline bool __hisnan(Small a)                                                                            \
    {                                                                                                        \
        return isnan(float(a));                                                                              \
    }                                                                                                        \
    inline int __hisinf(Small a)                                                                             \
    {                                                                                                        \
        return __builtin_isinf_sign(float(a));                                                               \
    }                                                                                                        \
    inline Small __float2##small(float a)                                                                    \
    {                                                                                                        \
        return a;                                                                                            \
    }                                                                                                        \
    inline Small __double2##small(double a)                                                                  \
    {                                                                                                        \
        return a;                                                                                            \
    }                                                                                                        \
    inline float __##small##2float(Small a)                                                                  \
    {                                                                                                        \
        return a;                                                                                            \
    }                                                                                                        \
    inline short __##small##_as_short(Small a)                                                               \
    {                                                                                                        \
        return quern::bits_as<short>(a);                                                                     \
    }                                                                                                        \
    inline unsigned short __##small##_as_ushort(Small a)                                                     \
    {                                                                                                        \
        return quern::bits_as<unsigned short>(a);                                                            \
    }                                                                                                        \
    inline Small __short_as_##small(short a)                                                                 \
    {                                                                                                        \
        return quern::bits_as<Small>(a);                                                                     \
    }                                                                                                        \
    inline Small __ushort_as_##small(unsigned short a)                                                       \
    {                                                                                                        \
        return quern::bits_as<Small>(a);                                                                     \
    }                                                                                                        \
    inline Pair make_##small##2(Small low, Small high)                                                       \
    {                                                                                                        \
        return {low, high};                                                                                  \
    }                                                                                                        \
    inline Pair __halves2##small##2(Small low, Small high)                                                   \
    {                                                                                                        \
        return {low, high};                                                                                  \
    }                                                                                                        \
    inline Pair __##small##2##small##2(Small a)                                                              \
    {                                                                                                        \
        return {a, a};                                                                                       \
    }                                                                                                        \
    inline Pair __float2##small##2_rn(float a)                                                               \
    {                                                                                                        \
        return {a, a};                                                                                       \
    }                                                                                                        \
    inline Pair __floats2##small##2_rn(float low, float high)                                                \
    {                                                                                                        \
        return {low, high};                                                                                  \
    }                                                                                                        \
    inline Pair __float22##small##2_rn(float2 a)                                                             \
    {                                                                                                        \
        return {a.x, a.y};                                                                                   \
    }                                                                                                        \
    inline float2 __##small##22float2(Pair a)                                                                \
    {                                                                                                        \
        return {a.x, a.y};                                                                                   \
    }                                                                                                        \
    inline float __low2float(Pair a)                                                                         \
    {                                                                                                        \
        return a.x;                                                                                          \
    }                                                                                                        \
    inline float __high2float(Pair a)                                                                        \
    {                                                                                                        \
        return a.y;                                                                                          \
    }                                                                                                        \
    inline Small __low2##small(Pair a)                                                                       \
    {                                                                                                        \
        return a.x;                                                                                          \
    }                                                                                                        \
    inline Small __high2##small(Pair a)                                                                      \
    {                                                                                                        \
        return a.y;                                                                                          \
    }                                                                                                        \
    inline Pair __low2##small##2(Pair a)                                                                     \
    {                                                                                                        \
        return {a.x, a.x};                                                                                   \
    }                                                                                                        \
    inline Pair __high2##small##2(Pair a)                                                                    \
    {                                                                                                        \
        return {a.y, a.y};                                                                                   \
    }                                                                                                        \
    inline Pair __lows2##small##2(Pair a, Pair b)                                                            \
    {                                                                                                        \
        return {a.x, b.x};                                                                                   \
    }                                                                                                        \
    inline Pair __highs2##small##2(Pair a, Pair b)                                                           \
    {                                                                                                        \
        return {a.y, b.y};                                                                                   \
    }                                                                                                        \
    inline Pair __lowhigh2highlow(Pair a)                                                                    \
    {                                                                                                        \
        return {a.y, a.x};                                                                                   \
    }
