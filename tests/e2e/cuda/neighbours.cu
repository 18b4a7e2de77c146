// Lanes that talk through shared memory with neither volatile nor a barrier. A GPU promises nothing for
// these.

__global__ void looped_sum(const int *x, int *out)
{
    __shared__ int sums[64];
    int rank = threadIdx.x;
    sums[rank] = x[blockIdx.x * 64 + rank];
    __syncthreads();
    for (int half = 32; half > 0; half /= 2)
        if (rank < half)
            sums[rank] += sums[rank + half];
    if (rank < 32)
        out[blockIdx.x * 32 + rank] = sums[0];
}

__device__ void scan_row(int (*rows)[32], int row, int lane)
{
    if (lane >= 1)
        rows[row][lane] = rows[row][lane - 1] + rows[row][lane];
    __threadfence_block();
    if (lane >= 2)
        rows[row][lane] = rows[row][lane - 2] + rows[row][lane];
}

__global__ void sums_of_four(const int *x, int *out)
{
    __shared__ int rows[2][32];
    int row = threadIdx.x / 32, lane = threadIdx.x % 32;
    rows[row][lane] = x[threadIdx.x];
    __syncthreads();
    scan_row(rows, row, lane);
    __syncthreads();
    out[threadIdx.x] = rows[row][lane];
}

__global__ void swap_pairs(const int *x, int *out)
{
    extern __shared__ int slots[];
    __syncthreads();
    slots[threadIdx.x] = x[threadIdx.x];
    out[threadIdx.x] = slots[1 ^ threadIdx.x];
}

// Each thread keeps to its own elements.
__global__ void loner(const int *x, int *out)
{
    __shared__ int slots[128];
    int rank = threadIdx.x;
    slots[rank] = x[rank];
    slots[rank + 64] = x[rank + 64];
    slots[rank] += slots[rank + 64];
    __syncthreads();
    out[rank] = slots[rank ^ 1];
}
