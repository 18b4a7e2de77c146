// Device math, intrinsics, and the two-byte floats. Each thread fills a row of results.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>

template <class T, class... Results> __device__ void put(T *out, Results... results)
{
    out += threadIdx.x * sizeof...(results);
    ((*out++ = results), ...);
}

template <class T> __global__ void functions(const T *in, T *out)
{
    T x = in[threadIdx.x], sine, cosine;
    sincospi(x, &sine, &cosine);
    put(out, rsqrt(x), rcbrt(x), sinpi(3 * x), cospi(3 * x), sine, cosine, erfinv(erf(2 * x)),
        erfcinv(erfc(5 * x)), normcdfinv(normcdf(-3 * x)), erfcx(x), exp10(x), pow(x, 3), min(x, T(0.5)),
        fmax(T(CUDART_NAN), x));
}

__global__ void fast_functions(const float *in, float *out)
{
    float x = in[threadIdx.x];
    cuFloatComplex ratio = cuCdivf(make_cuFloatComplex(1, x), make_cuFloatComplex(x, 2));
    put(out, __expf(x), __logf(x + 2), __sinf(x), __powf(x, 1.5f), __fdividef(1, x), __saturatef(3 * x - 1),
        norm3df(x, 1, 2), rhypotf(x, 1), CUDART_PI_F * x, cuCrealf(ratio), cuCimagf(ratio));
}

__global__ void integers(const unsigned *in, unsigned *out)
{
    unsigned x = in[threadIdx.x], y = in[threadIdx.x + 1];
    put(out, __popc(x), __clz(x), __ffs(x), __brev(x), __umulhi(x, y), __mulhi(x, y), __umul24(x, y),
        __usad(x, y, 1), __funnelshift_l(x, y, 40), __byte_perm(x, y, 0x0527), __dp4a(x, y, 3U),
        min(int(x), y), __uhadd(x, y));
}

__global__ void packed(const unsigned *in, unsigned *out)
{
    unsigned x = in[threadIdx.x], y = in[threadIdx.x + 1];
    put(out, __vsub4(x, y), __vaddus4(x, y), __vsubss4(x, y), __vabsss4(x), __vavgu4(x, y), __vavgs4(x, y),
        __vcmplts4(x, y), __vsetgeu4(x, y), __vsadu4(x, y), __vmins2(x, y), __vabsdiffu2(x, y));
}

__global__ void roundings(const float *in, float *out)
{
    float x = in[threadIdx.x], y = in[threadIdx.x + 1];
    put(out, __fmul_rd(x, y), __fmul_ru(x, y), __fmul_rz(x, y), __fadd_rn(__fmul_rn(x, y), x),
        __double2float_ru(double(x) * y));
}

__global__ void to_integers(const float *in, long long *out)
{
    float x = in[threadIdx.x];
    put(out, __float2int_rn(x), __float2int_rd(x), __float2int_ru(x), __float2uint_rz(x), __float_as_int(x));
}

__global__ void halves(const half *in, half factor, half *out, half *total)
{
    half x = in[threadIdx.x], y = in[threadIdx.x + 1];
    half2 pair = __hmul2(__halves2half2(x, y), __float2half2_rn(3));
    float product = __half2float(x) * __half2float(y);
    put(out, x + y, __hmul(x, factor), __hfma(x, y, x), -x, __hmax(x, y), half(x < y), __low2half(pair),
        pair.y, __float2half_rd(product), __float2half_ru(product), __float2half_rz(product),
        __shfl_xor_sync(~0U, x, 1));
    atomicAdd(total, half(1));
}

__global__ void bfloats(const float *in, float *out)
{
    __nv_bfloat16 x = __float2bfloat16(in[threadIdx.x]), y = in[threadIdx.x + 1];
    put(out, __bfloat162float(x), float(x * y), float(__hsub(x, y)),
        __high2float(__floats2bfloat162_rn(0, in[threadIdx.x])));
}
