// Code from before __syncwarp, which counts on the lanes of a warp keeping step.

__device__ void warp_sum(volatile int *sums, int rank)
{
    sums[rank] += sums[rank + 32];
    sums[rank] += sums[rank + 16];
    sums[rank] += sums[rank + 8];
    sums[rank] += sums[rank + 4];
    sums[rank] += sums[rank + 2];
    sums[rank] += sums[rank + 1];
}

__global__ void unrolled_sum(const int *x, int *out)
{
    __shared__ int sums[128];
    int rank = threadIdx.x;
    sums[rank] = x[blockIdx.x * 128 + rank];
    __syncthreads();
    if (rank < 64)
        sums[rank] += sums[rank + 64];
    __syncthreads();
    if (rank < 32)
        warp_sum(sums, rank);
    if (rank == 0)
        out[blockIdx.x] = sums[0];
}

__global__ void divergent_scan(const int *x, int *out, int width)
{
    __shared__ volatile int sums[64];
    int rank = threadIdx.x, lane = rank % 32;
    sums[rank] = x[blockIdx.x * 64 + rank];
    for (int delta = 1; delta < width; delta *= 2)
        if (lane >= delta)
            sums[rank] += sums[rank - delta];
    out[blockIdx.x * 64 + rank] = sums[rank];
}

__global__ void broadcast(const int *x, int *out)
{
    __shared__ volatile int chosen[2];
    if (threadIdx.x % 32 == 31)
        chosen[threadIdx.x / 32] = x[threadIdx.x];
    out[threadIdx.x] = chosen[threadIdx.x / 32];
}

__global__ void take_turns(int *lock, volatile int *count)
{
    while (atomicCAS(lock, 0, 1) != 0)
        continue;
    *count = *count + 1;
    __threadfence();
    atomicExch(lock, 0);
}

__global__ void wait_for_the_last(volatile int *flag, int *out)
{
    if (threadIdx.x == blockDim.x - 1)
        *flag = 7;
    while (*flag == 0)
        continue;
    out[threadIdx.x] = *flag;
}
