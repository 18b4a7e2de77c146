/* A separable convolution of an image in one launch. A block fetches its tile with a halo, filters that
 * along the rows and then down the columns, and so reads and writes global memory once. Beyond the image's
 * edges the nearest pixel is repeated. */
constexpr int TILE = 32, MAX_RADIUS = 8;

/* The job's `symbol` step fills the first 2 * radius + 1. All lanes of a warp read the same tap at once,
 * which is what constant memory is fast at. */
__constant__ float taps[2 * MAX_RADIUS + 1];

template <int Radius> __device__ float filtered(const float *centre, int stride)
{
    float sum = 0;
#pragma unroll
    for (int k = -Radius; k <= Radius; k++)
        sum += taps[Radius + k] * centre[-k * stride];
    return sum;
}

/* One block for each tile. Blocks are TILE threads wide, and of any height. */
template <int Radius>
__global__ void convolve(int rows, int columns, const float *__restrict__ image, float *__restrict__ result)
{
    static_assert(Radius <= MAX_RADIUS, "there is no room for so many taps");
    constexpr int SPAN = TILE + 2 * Radius;
    __shared__ float fetched[SPAN][SPAN], along_rows[SPAN * TILE];
    const int top = blockIdx.y * TILE, left = blockIdx.x * TILE, lane = threadIdx.x;

    for (int y = threadIdx.y; y < SPAN; y += blockDim.y) {
        const float *row = image + size_t(min(max(top + y - Radius, 0), rows - 1)) * columns;
        for (int x = lane; x < SPAN; x += TILE)
            fetched[y][x] = row[min(max(left + x - Radius, 0), columns - 1)];
    }
    __syncthreads();

    for (int y = threadIdx.y; y < SPAN; y += blockDim.y)
        along_rows[y * TILE + lane] = filtered<Radius>(&fetched[y][Radius + lane], 1);
    __syncthreads();

    for (int y = threadIdx.y; y < TILE; y += blockDim.y)
        if (top + y < rows && left + lane < columns)
            result[size_t(top + y) * columns + left + lane] =
                filtered<Radius>(&along_rows[(Radius + y) * TILE + lane], TILE);
}
