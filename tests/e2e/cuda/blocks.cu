// Threads that work together: shared memory, barriers, warps and cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

constexpr unsigned everyone = 0xffffffff;

template <int Tile>
__global__ void __launch_bounds__(Tile *Tile) product(int n, const float *a, const float *b, float *c)
{
    __shared__ float left[Tile][Tile], right[Tile][Tile];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
    float sum = 0;
    for (int first = 0; first < n; first += Tile) {
        left[y][x] = a[row * n + first + x];
        right[y][x] = b[(first + y) * n + column];
        __syncthreads();
        for (int k = 0; k < Tile; k++)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

template <class T> struct Shared {
    __device__ operator T *()
    {
        extern __shared__ __align__(16) unsigned char bytes[];
        return reinterpret_cast<T *>(bytes);
    }
};

template <class T> __device__ __noinline__ void halve(T *sums, unsigned stride)
{
    __syncthreads();
    if (threadIdx.x < stride)
        sums[threadIdx.x] += sums[threadIdx.x + stride];
}

template <class T> __global__ void block_sums(const T *x, T *out)
{
    T *sums = Shared<T>();
    sums[threadIdx.x] = x[blockIdx.x * blockDim.x + threadIdx.x];
    for (unsigned stride = blockDim.x / 2; stride > 0; stride /= 2)
        halve(sums, stride);
    if (threadIdx.x == 0)
        out[blockIdx.x] = sums[0];
}

extern __shared__ int as_ints[];

__global__ void aliases(int n, int *out)
{
    extern __shared__ int first[], second[];
    static __shared__ int apart;
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        first[i] = i;
    apart = 1000000;
    __syncthreads();
    out[threadIdx.x] = second[n - 1 - threadIdx.x] + as_ints[threadIdx.x] + apart;
}

__global__ void leave_early(int n, int *out)
{
    __shared__ int values[128];
    if (threadIdx.x >= n)
        return;
    values[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = values[n - 1 - threadIdx.x];
}

__global__ void barrier_votes(int *out)
{
    out += 5 * threadIdx.x;
    out[0] = __syncthreads_count(threadIdx.x % 3 == 0);
    out[1] = __syncthreads_and(threadIdx.x != 77) != 0;
    out[2] = __syncthreads_and(threadIdx.x + 1) != 0;
    out[3] = __syncthreads_or(threadIdx.x == 77) != 0;
    out[4] = __syncthreads_or(0) != 0;
}

__global__ void shuffles(const double *x, double *out)
{
    int rank = threadIdx.y * blockDim.x + threadIdx.x;
    double value = x[rank];
    out += 6 * rank;
    out[0] = __shfl_sync(everyone, value, 37);
    out[1] = __shfl_sync(everyone, float(value), 3, 8);
    out[2] = __shfl_up_sync(everyone, int(value), 3, 16);
    out[3] = __shfl_down_sync(everyone, (long long)value, 5);
    out[4] = __shfl_xor_sync(everyone, value, 6);
    out[5] = __shfl_xor_sync(everyone, value, 8, 8);
}

__global__ void warp_votes(const int *x, unsigned *out)
{
    int value = x[threadIdx.x];
    out += 7 * threadIdx.x;
    unsigned odd = out[0] = __ballot_sync(everyone, value & 1);
    out[1] = __any_sync(everyone, value == 5) != 0;
    out[2] = __all_sync(everyone, value < 9) != 0;
    out[3] = __match_any_sync(everyone, value);
    if (value & 1) {
        out[4] = __activemask();
        out[5] = __shfl_sync(odd, value, __ffs(odd) - 1);
    } else
        out[5] = __ballot_sync(~odd, 1);
    __syncwarp();
    out[6] = __reduce_add_sync(everyone, value);
}

__global__ void tiles(const int *x, int *out)
{
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    auto eight = cg::tiled_partition<8>(warp);
    int value = x[cg::this_grid().thread_rank()];
    out += 8 * cg::this_grid().thread_rank();
    out[0] = cg::reduce(warp, value, cg::plus<int>());
    out[1] = cg::reduce(eight, value, cg::greater<int>());
    out[2] = cg::inclusive_scan(eight, value);
    out[3] = cg::exclusive_scan(warp, value);
    out[4] = eight.shfl_down(value, 2);
    out[5] = eight.ballot(value & 1);
    out[6] = 100 * warp.meta_group_rank() + 10 * eight.meta_group_rank() + eight.thread_rank();
    out[7] = cg::reduce(cg::tiled_partition<64>(block), value, cg::plus<int>());
}

__device__ int group_sum(cg::thread_group group, int *scratch, int value)
{
    for (int stride = group.size() / 2; stride > 0; stride /= 2) {
        scratch[group.thread_rank()] = value;
        group.sync();
        if (group.thread_rank() < stride)
            value += scratch[group.thread_rank() + stride];
        cg::sync(group);
    }
    return value;
}

__global__ void groups(const int *x, int *whole, int *parts, int *odd_ranks)
{
    __shared__ int scratch[128], copy[128];
    cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, copy, x, sizeof copy);
    cg::wait(block);
    int rank = block.thread_rank(), value = copy[rank];
    int total = group_sum(block, scratch, value);
    int part = group_sum(cg::tiled_partition(block, 16), scratch + rank / 16 * 16, value);
    if (rank == 0)
        *whole = total;
    if (rank % 16 == 0)
        parts[rank / 16] = part;
    cg::coalesced_group side = cg::binary_partition(cg::tiled_partition<32>(block), value & 1);
    odd_ranks[rank] = value & 1 ? side.thread_rank() : -1;
}

__device__ unsigned n_finished;

__global__ void last_block_adds(const int *x, int *partial, int *total)
{
    __shared__ int sum;
    if (threadIdx.x == 0)
        sum = 0;
    __syncthreads();
    atomicAdd(&sum, x[blockIdx.x * blockDim.x + threadIdx.x]);
    __syncthreads();
    if (threadIdx.x != 0)
        return;
    partial[blockIdx.x] = sum;
    __threadfence();
    if (atomicInc(&n_finished, gridDim.x) == gridDim.x - 1)
        for (int i = 0; i < gridDim.x; i++)
            *total += __ldcg(&partial[i]);
}
