/* CUDA's half and half2. */
#pragma once

#include "quern/small_float.h"

namespace quern
{

#if defined(__x86_64__)
typedef _Float16 NativeHalf;
#else
typedef __fp16 NativeHalf;
#endif

constexpr uint16_t narrow_to_half(float value)
{
    return __builtin_bit_cast(uint16_t, NativeHalf(value));
}
inline float widen_half(uint16_t bits)
{
    return __builtin_bit_cast(NativeHalf, bits);
}

} // namespace quern

QUERN_SMALL_TYPES(__half, __half2, quern::narrow_to_half, quern::widen_half)
QUERN_SMALL_FLOAT(half, __half, __half2)

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;
