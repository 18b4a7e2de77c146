/* The functions that CUDA adds to the C library's. */
#pragma once

#include "threads.h"

/* C++17's special functions are not in device code, and take longer to parse than all else here. */
#define _GLIBCXX_BITS_SPECFUN_H
#include <math.h>
#undef _GLIBCXX_BITS_SPECFUN_H

/* GCC would call the library for these, for the sake of NaN, and so not vectorise the loop. */
#define QUERN_SELECT(name, Real, comparison)                                                                 \
    extern "C" __attribute__((gnu_inline)) QUERN_INLINE Real name(Real a, Real b) noexcept                   \
    {                                                                                                        \
        Real chosen = a comparison b ? a : b;                                                                \
        return b != b ? a : chosen;                                                                          \
    }

QUERN_SELECT(fminf, float, <)
QUERN_SELECT(fmaxf, float, >)
QUERN_SELECT(fmin, double, <)
QUERN_SELECT(fmax, double, >)

#define QUERN_MIN_MAX(Result, Left, Right)                                                                   \
    inline Result min(Left a, Right b)                                                                       \
    {                                                                                                        \
        return (Result)a < (Result)b ? a : b;                                                                \
    }                                                                                                        \
    inline Result max(Left a, Right b)                                                                       \
    {                                                                                                        \
        return (Result)a > (Result)b ? a : b;                                                                \
    }
#define QUERN_INTEGER_MIN_MAX(Integer)                                                                       \
    QUERN_MIN_MAX(Integer, Integer, Integer)                                                                 \
    QUERN_MIN_MAX(unsigned Integer, unsigned Integer, unsigned Integer)                                      \
    QUERN_MIN_MAX(unsigned Integer, Integer, unsigned Integer)                                               \
    QUERN_MIN_MAX(unsigned Integer, unsigned Integer, Integer)
#define QUERN_REAL_MIN_MAX(Result, Left, Right, suffix)                                                      \
    inline Result min(Left a, Right b)                                                                       \
    {                                                                                                        \
        return fmin##suffix(Result(a), Result(b));                                                           \
    }                                                                                                        \
    inline Result max(Left a, Right b)                                                                       \
    {                                                                                                        \
        return fmax##suffix(Result(a), Result(b));                                                           \
    }
#define QUERN_NAMED_MIN_MAX(prefix, Integer)                                                                 \
    inline Integer prefix##min(Integer a, Integer b)                                                         \
    {                                                                                                        \
        return min(a, b);                                                                                    \
    }                                                                                                        \
    inline Integer prefix##max(Integer a, Integer b)                                                         \
    {                                                                                                        \
        return max(a, b);                                                                                    \
    }

QUERN_INTEGER_MIN_MAX(int)
QUERN_INTEGER_MIN_MAX(long)
QUERN_INTEGER_MIN_MAX(long long)
QUERN_REAL_MIN_MAX(float, float, float, f)
QUERN_REAL_MIN_MAX(double, double, double, )
QUERN_REAL_MIN_MAX(double, float, double, )
QUERN_REAL_MIN_MAX(double, double, float, )
QUERN_NAMED_MIN_MAX(u, unsigned)
QUERN_NAMED_MIN_MAX(ll, long long)
QUERN_NAMED_MIN_MAX(ull, unsigned long long)

namespace quern
{

template <class Real> struct OnlyFloat {
};
template <> struct OnlyFloat<float> {
    using Type = float;
};

/* Reduces exactly to [-1/2, 1/2] first, so that whole numbers give 0. */
inline double sin_pi(double x)
{
    double whole = rint(x);
    return x == whole ? copysign(x - whole, x) : sin(M_PI * (x - whole)) * (fmod(whole, 2) ? -1 : 1);
}

inline double cos_pi(double x)
{
    return sin_pi(0.5 - fabs(remainder(x, 2))) + 0.0;
}

/* Beyond 26 erfc underflows, and the asymptotic series has converged within ten terms. */
inline double scaled_erfc(double x)
{
    if (x < 26) {
        double square = x * x;
        return x < -27 ? INFINITY : exp(square) * (1 + fma(x, x, -square)) * erfc(x);
    }
    double sum = 1, term = 1;
    for (int k = 1; k < 10; k++)
        sum += term *= (0.5 - k) / (x * x);
    return sum * (M_2_SQRTPI / 2) / x;
}

/* Newton's method. On log erfc, which is concave, it converges from any start beyond the root. */
inline double inverse_erfc_tail(double y)
{
    double x = sqrt(-log(y));
    for (int round = 0; round < 7 && y > 0; round++) {
        double scaled = scaled_erfc(x);
        x += (log(scaled) - x * x - log(y)) * scaled / M_2_SQRTPI;
    }
    return x;
}

inline double inverse_erf(double y)
{
    if (fabs(y) > 0.5)
        return copysign(inverse_erfc_tail(1 - fabs(y)), y);
    double x = y / M_2_SQRTPI;
    for (int round = 0; round < 5; round++)
        x -= (erf(x) - y) * exp(x * x) / M_2_SQRTPI;
    return x;
}

inline double inverse_erfc(double y)
{
    return y < 0.5 ? inverse_erfc_tail(y) : inverse_erf(1 - y);
}

template <class Real> inline double length(int count, const Real *coordinates)
{
    double total = 0;
    for (int i = 0; i < count; i++)
        total = hypot(total, double(coordinates[i]));
    return total;
}

} // namespace quern

/* Templates, so that a C library that has one of these, or a program that defines it, is preferred. */
#define QUERN_FALLBACK template <class = void> inline
#define QUERN_UNARY(name, result)                                                                            \
    QUERN_FALLBACK double name(double x)                                                                     \
    {                                                                                                        \
        return result;                                                                                       \
    }                                                                                                        \
    QUERN_FALLBACK float name##f(float x)                                                                    \
    {                                                                                                        \
        return result;                                                                                       \
    }                                                                                                        \
    template <class Real> inline typename quern::OnlyFloat<Real>::Type name(Real x)                          \
    {                                                                                                        \
        return result;                                                                                       \
    }

QUERN_UNARY(rsqrt, 1 / sqrt(x))
QUERN_UNARY(rcbrt, 1 / cbrt(x))
QUERN_UNARY(sinpi, quern::sin_pi(x))
QUERN_UNARY(cospi, quern::cos_pi(x))
QUERN_UNARY(erfinv, quern::inverse_erf(x))
QUERN_UNARY(erfcinv, quern::inverse_erfc(x))
QUERN_UNARY(erfcx, quern::scaled_erfc(x))
QUERN_UNARY(normcdf, erfc(-M_SQRT1_2 *x) / 2)
QUERN_UNARY(normcdfinv, -M_SQRT2 *quern::inverse_erfc(2.0 * x))

#define QUERN_GEOMETRY(Real, suffix)                                                                         \
    QUERN_FALLBACK Real rhypot##suffix(Real x, Real y)                                                       \
    {                                                                                                        \
        return 1 / hypot(x, y);                                                                              \
    }                                                                                                        \
    QUERN_FALLBACK Real norm3d##suffix(Real x, Real y, Real z)                                               \
    {                                                                                                        \
        return hypot(hypot(x, y), z);                                                                        \
    }                                                                                                        \
    QUERN_FALLBACK Real rnorm3d##suffix(Real x, Real y, Real z)                                              \
    {                                                                                                        \
        return 1 / hypot(hypot(x, y), z);                                                                    \
    }                                                                                                        \
    QUERN_FALLBACK Real norm4d##suffix(Real x, Real y, Real z, Real w)                                       \
    {                                                                                                        \
        return hypot(hypot(x, y), hypot(z, w));                                                              \
    }                                                                                                        \
    QUERN_FALLBACK Real rnorm4d##suffix(Real x, Real y, Real z, Real w)                                      \
    {                                                                                                        \
        return 1 / norm4d##suffix(x, y, z, w);                                                               \
    }                                                                                                        \
    QUERN_FALLBACK Real norm##suffix(int count, const Real *coordinates)                                     \
    {                                                                                                        \
        return quern::length(count, coordinates);                                                            \
    }                                                                                                        \
    QUERN_FALLBACK Real rnorm##suffix(int count, const Real *coordinates)                                    \
    {                                                                                                        \
        return 1 / quern::length(count, coordinates);                                                        \
    }                                                                                                        \
    QUERN_FALLBACK Real fdivide##suffix(Real x, Real y)                                                      \
    {                                                                                                        \
        return x / y;                                                                                        \
    }                                                                                                        \
    QUERN_FALLBACK void sincospi##suffix(Real x, Real *sine, Real *cosine)                                   \
    {                                                                                                        \
        *sine = quern::sin_pi(x);                                                                            \
        *cosine = quern::cos_pi(x);                                                                          \
    }

QUERN_GEOMETRY(float, f)
QUERN_GEOMETRY(double, )

QUERN_FALLBACK void sincos(float x, float *sine, float *cosine)
{
    sincosf(x, sine, cosine);
}
QUERN_FALLBACK void sincospi(float x, float *sine, float *cosine)
{
    sincospif(x, sine, cosine);
}

/* The fast forms are the accurate ones here. glibc declares these names, and does not export them. */
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf

inline float __fdividef(float x, float y)
{
    return x / y;
}
inline float __saturatef(float x)
{
    return x > 0 ? (x < 1 ? x : 1) : 0;
}
inline float __frsqrt_rn(float x)
{
    return 1 / sqrt(double(x));
}
