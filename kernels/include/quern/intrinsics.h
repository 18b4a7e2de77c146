/* CUDA's intrinsics for integers, rounding, conversion and memory. */
#pragma once

#include "device_math.h"

#include <fenv.h>
#include <time.h>

inline int __popc(unsigned x)
{
    return __builtin_popcount(x);
}
inline int __popcll(unsigned long long x)
{
    return __builtin_popcountll(x);
}
inline int __clz(int x)
{
    return x ? __builtin_clz(x) : 32;
}
inline int __clzll(long long x)
{
    return x ? __builtin_clzll(x) : 64;
}
inline int __ffs(int x)
{
    return __builtin_ffs(x);
}
inline int __ffsll(long long x)
{
    return __builtin_ffsll(x);
}

inline unsigned long long __brevll(unsigned long long x)
{
    x = (x >> 1 & 0x5555555555555555) | (x & 0x5555555555555555) << 1;
    x = (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
    return __builtin_bswap64((x >> 4 & 0x0f0f0f0f0f0f0f0f) | (x & 0x0f0f0f0f0f0f0f0f) << 4);
}

inline unsigned __brev(unsigned x)
{
    return __brevll(x) >> 32;
}
inline unsigned __umul24(unsigned x, unsigned y)
{
    return (x & 0xffffff) * (y & 0xffffff);
}
inline int __mul24(int x, int y)
{
    return unsigned(int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8);
}
inline int __mulhi(int x, int y)
{
    return int64_t(x) * y >> 32;
}
inline unsigned __umulhi(unsigned x, unsigned y)
{
    return uint64_t(x) * y >> 32;
}
inline long long __mul64hi(long long x, long long y)
{
    return __int128_t(x) * y >> 64;
}
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y)
{
    return __uint128_t(x) * y >> 64;
}
inline int __hadd(int x, int y)
{
    return (int64_t(x) + y) >> 1;
}
inline int __rhadd(int x, int y)
{
    return (int64_t(x) + y + 1) >> 1;
}
inline unsigned __uhadd(unsigned x, unsigned y)
{
    return (uint64_t(x) + y) >> 1;
}
inline unsigned __urhadd(unsigned x, unsigned y)
{
    return (uint64_t(x) + y + 1) >> 1;
}
inline unsigned __sad(int x, int y, unsigned sum)
{
    return sum + max(x, y) - min(x, y);
}
inline unsigned __usad(unsigned x, unsigned y, unsigned sum)
{
    return sum + max(x, y) - min(x, y);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift)
{
    return (uint64_t(high) << 32 | low) << min(shift, 32U) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift)
{
    return (uint64_t(high) << 32 | low) >> min(shift, 32U);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift)
{
    return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift)
{
    return __funnelshift_rc(low, high, shift % 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors)
{
    unsigned result = 0;
    for (int i = 0; i < 4; i++)
        result |= ((uint64_t(high) << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
    return result;
}

#define QUERN_DOT4(Integer, Bytes)                                                                           \
    inline Integer __dp4a(Bytes a, Bytes b, Integer sum)                                                     \
    {                                                                                                        \
        return unsigned(sum) + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                                \
    }                                                                                                        \
    inline Integer __dp4a(Integer a, Integer b, Integer sum)                                                 \
    {                                                                                                        \
        return __dp4a(quern::bits_as<Bytes>(a), quern::bits_as<Bytes>(b), sum);                              \
    }

QUERN_DOT4(int, char4)
QUERN_DOT4(unsigned, uchar4)

#define QUERN_BIT_CASTS(integer, Integer, Real)                                                              \
    inline Real __##integer##_as_##Real(Integer x)                                                           \
    {                                                                                                        \
        return quern::bits_as<Real>(x);                                                                      \
    }                                                                                                        \
    inline Integer __##Real##_as_##integer(Real x)                                                           \
    {                                                                                                        \
        return quern::bits_as<Integer>(x);                                                                   \
    }

QUERN_BIT_CASTS(int, int, float)
QUERN_BIT_CASTS(uint, unsigned, float)
QUERN_BIT_CASTS(longlong, long long, double)

inline int __double2hiint(double x)
{
    return __double_as_longlong(x) >> 32;
}
inline int __double2loint(double x)
{
    return __double_as_longlong(x);
}
inline double __hiloint2double(int high, int low)
{
    return __longlong_as_double(uint64_t(high) << 32 | unsigned(low));
}

namespace quern
{

/* Keeps an operation from being fused with another, or moved past a change of the rounding mode. */
template <int Mode, class Value> inline Value pinned(Value value)
{
    if constexpr (Mode != FE_TONEAREST)
        __asm__ volatile("" : "+m"(value) : : "memory");
    else if constexpr (__is_same(Value, float) || __is_same(Value, double))
#if defined(__x86_64__)
        __asm__("" : "+x"(value));
#else
        __asm__("" : "+w"(value));
#endif
    return value;
}

template <int Mode, class Operation, class... Values>
inline auto rounded(Operation operation, Values... values)
{
    if (Mode != FE_TONEAREST)
        fesetround(Mode);
    auto result = pinned<Mode>(operation(pinned<Mode>(values)...));
    if (Mode != FE_TONEAREST)
        fesetround(FE_TONEAREST);
    return result;
}

/* A GPU saturates. NaN gives 0 from a float to 32 bits or fewer, and otherwise just the top bit. */
template <class Integer, class Real> inline Integer saturated(Real whole)
{
    constexpr Integer top = Integer(uint64_t(1) << (8 * sizeof(Integer) - 1)),
                      least = Integer(-1) < 0 ? top : 0, most = ~least;
    if (whole != whole)
        return sizeof(Real) == 8 || sizeof(Integer) == 8 ? top : 0;
    return whole <= Real(least) ? least : whole >= Real(most) ? most : Integer(whole);
}

} // namespace quern

/* Calls `define` for each way of rounding: its suffix, its mode, and how it makes a whole number. */
#define QUERN_ROUNDINGS(define, ...)                                                                         \
    define(rn, FE_TONEAREST, rint, __VA_ARGS__) define(rz, FE_TOWARDZERO, trunc, __VA_ARGS__)                \
        define(ru, FE_UPWARD, ceil, __VA_ARGS__) define(rd, FE_DOWNWARD, floor, __VA_ARGS__)

#define QUERN_ROUNDED(suffix, mode, whole, name, Result, parameters, result, ...)                            \
    QUERN_FALLBACK Result name##_##suffix parameters                                                         \
    {                                                                                                        \
        return quern::rounded<mode>([] parameters -> Result { return result; }, __VA_ARGS__);                \
    }
#define QUERN_TO_INTEGER(suffix, mode, whole, name, Integer, From, Real)                                     \
    QUERN_FALLBACK Integer name##_##suffix(From x)                                                           \
    {                                                                                                        \
        return quern::saturated<Integer>(whole(Real(x)));                                                    \
    }

#define QUERN_ARITHMETIC(prefix, fused, Real)                                                                \
    QUERN_ROUNDINGS(QUERN_ROUNDED, prefix##add, Real, (Real x, Real y), x + y, x, y)                         \
    QUERN_ROUNDINGS(QUERN_ROUNDED, prefix##sub, Real, (Real x, Real y), x - y, x, y)                         \
    QUERN_ROUNDINGS(QUERN_ROUNDED, prefix##mul, Real, (Real x, Real y), (x * y), x, y)                       \
    QUERN_ROUNDINGS(QUERN_ROUNDED, prefix##div, Real, (Real x, Real y), x / y, x, y)                         \
    QUERN_ROUNDINGS(QUERN_ROUNDED, prefix##rcp, Real, (Real x), 1 / x, x)                                    \
    QUERN_ROUNDINGS(QUERN_ROUNDED, prefix##sqrt, Real, (Real x), sqrt(x), x)                                 \
    QUERN_ROUNDINGS(QUERN_ROUNDED, fused, Real, (Real x, Real y, Real z), fma(x, y, z), x, y, z)

#define QUERN_CONVERSIONS(Real, integer, Integer)                                                            \
    QUERN_ROUNDINGS(QUERN_TO_INTEGER, __##Real##2##integer, Integer, Real, Real)                             \
    QUERN_ROUNDINGS(QUERN_ROUNDED, __##integer##2##Real, Real, (Integer x), x, x)

QUERN_ARITHMETIC(__f, __fmaf, float)
QUERN_ARITHMETIC(__d, __fma, double)
QUERN_ROUNDINGS(QUERN_ROUNDED, __double2float, float, (double x), x, x)
QUERN_CONVERSIONS(float, int, int)
QUERN_CONVERSIONS(float, uint, unsigned)
QUERN_CONVERSIONS(float, ll, long long)
QUERN_CONVERSIONS(float, ull, unsigned long long)
QUERN_CONVERSIONS(double, int, int)
QUERN_CONVERSIONS(double, uint, unsigned)
QUERN_CONVERSIONS(double, ll, long long)
QUERN_CONVERSIONS(double, ull, unsigned long long)

/* The hints on caching mean nothing here. */
#define QUERN_LOAD(name)                                                                                     \
    template <class Value> inline Value name(const Value *address)                                           \
    {                                                                                                        \
        return *address;                                                                                     \
    }
#define QUERN_STORE(name)                                                                                    \
    template <class Value, class Given> inline void name(Value *address, Given value)                        \
    {                                                                                                        \
        *address = value;                                                                                    \
    }

QUERN_LOAD(__ldg)
QUERN_LOAD(__ldca)
QUERN_LOAD(__ldcg)
QUERN_LOAD(__ldcs)
QUERN_LOAD(__ldlu)
QUERN_STORE(__stwb)
QUERN_STORE(__stcg)
QUERN_STORE(__stcs)
QUERN_STORE(__stwt)

template <class Value> inline Value __ldcv(const Value *address)
{
    __threadfence_block();
    return *address;
}

/* Nanoseconds stand in for cycles. */
inline long long clock64()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

inline void __builtin_assume(bool)
{
}
