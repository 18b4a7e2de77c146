/* Inclusive prefix sums of any length, in three launches: scan each tile, scan the tiles' totals, and add to
 * each tile all that came before it. A tile has one element for each thread of a block of whole warps. */
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

using Warp = cg::thread_block_tile<32>;

template <class T> __device__ T scan_warp(const Warp &warp, T value)
{
    for (unsigned distance = 1; distance < warp.size(); distance *= 2) {
        T before = warp.shfl_up(value, distance);
        if (warp.thread_rank() >= distance)
            value += before;
    }
    return value;
}

template <class T> struct Scanned {
    T prefix; /* up to and including this thread */
    T total;  /* of the block */
};

template <class T> __device__ Scanned<T> scan_block(T value)
{
    __shared__ T through_warp[32];
    cg::thread_block block = cg::this_thread_block();
    Warp warp = cg::tiled_partition<32>(block);
    unsigned lane = warp.thread_rank(), index = warp.meta_group_rank(), n_warps = warp.meta_group_size();

    value = scan_warp(warp, value);
    if (lane == warp.size() - 1)
        through_warp[index] = value;
    block.sync();
    if (index == 0)
        through_warp[lane] = scan_warp(warp, lane < n_warps ? through_warp[lane] : T());
    block.sync();
    Scanned<T> scanned = {index > 0 ? through_warp[index - 1] + value : value, through_warp[n_warps - 1]};
    block.sync(); /* before another call writes there */
    return scanned;
}

template <class T> __global__ void scan_tiles(size_t n, const T *values, T *sums, T *totals)
{
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    Scanned<T> scanned = scan_block(i < n ? values[i] : T());
    if (i < n)
        sums[i] = scanned.prefix;
    if (threadIdx.x == 0)
        totals[blockIdx.x] = scanned.total;
}

/* One block walks along them all, carrying the sum so far. */
template <class T> __global__ void scan_totals(size_t n, T *totals)
{
    T carried = T();
    for (size_t first = 0; first < n; first += blockDim.x) {
        size_t i = first + threadIdx.x;
        Scanned<T> scanned = scan_block(i < n ? totals[i] : T());
        if (i < n)
            totals[i] = carried + scanned.prefix;
        carried += scanned.total;
    }
}

template <class T> __global__ void add_earlier_tiles(size_t n, const T *totals, T *sums)
{
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (blockIdx.x > 0 && i < n)
        sums[i] += totals[blockIdx.x - 1];
}
