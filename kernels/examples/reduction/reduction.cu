/* The sum, least and greatest of an array in one pass, by warp shuffles. Each block reduces its part, and
 * one block then reduces the parts. With no atomics, the sum is rounded the same way in every run. */
#include <math.h>

constexpr unsigned ALL_LANES = 0xffffffff;

struct Summary {
    double sum = 0, least = INFINITY, greatest = -INFINITY;
};

__device__ Summary summary_of(double value)
{
    return {value, value, value};
}

__device__ Summary summary_of(Summary part)
{
    return part;
}

__device__ Summary combine(Summary a, Summary b)
{
    return {a.sum + b.sum, fmin(a.least, b.least), fmax(a.greatest, b.greatest)};
}

/* A butterfly: after five exchanges every lane has the whole warp's result. */
__device__ Summary reduce_warp(Summary own)
{
    for (int flip = warpSize / 2; flip > 0; flip /= 2)
        own = combine(own,
                      {__shfl_xor_sync(ALL_LANES, own.sum, flip), __shfl_xor_sync(ALL_LANES, own.least, flip),
                       __shfl_xor_sync(ALL_LANES, own.greatest, flip)});
    return own;
}

/* For a block of whole warps. The result is in the first. */
__device__ Summary reduce_block(Summary own)
{
    /* A __shared__ variable cannot have a constructor. */
    __shared__ double3 of_warp[32];
    unsigned warp = threadIdx.x / warpSize, lane = threadIdx.x % warpSize;

    own = reduce_warp(own);
    if (lane == 0)
        of_warp[warp] = {own.sum, own.least, own.greatest};
    __syncthreads();
    if (warp > 0)
        return {};
    bool has_warp = lane < blockDim.x / warpSize;
    return reduce_warp(has_warp ? Summary{of_warp[lane].x, of_warp[lane].y, of_warp[lane].z} : Summary{});
}

/* Leaves one summary for each block. Items are numbers, or the summaries of an earlier launch. */
template <class Item> __global__ void reduce(size_t n, const Item *__restrict__ items, Summary *summaries)
{
    Summary own;
    for (size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x; i < n; i += size_t(gridDim.x) * blockDim.x)
        own = combine(own, summary_of(items[i]));
    own = reduce_block(own);
    if (threadIdx.x == 0)
        summaries[blockIdx.x] = own;
}
