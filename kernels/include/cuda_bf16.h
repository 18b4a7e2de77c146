/* CUDA's bfloat16 and bfloat162. */
#pragma once

#include "cuda_fp16.h"

namespace quern
{

constexpr uint16_t narrow_to_bfloat16(float value)
{
    uint32_t bits = bits_as<uint32_t>(value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

inline float widen_bfloat16(uint16_t bits)
{
    return bits_as<float>(uint32_t(bits) << 16);
}

} // namespace quern

QUERN_SMALL_TYPES(__nv_bfloat16, __nv_bfloat162, quern::narrow_to_bfloat16, quern::widen_bfloat16)
QUERN_SMALL_FLOAT(bfloat16, __nv_bfloat16, __nv_bfloat162)

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
