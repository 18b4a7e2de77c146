// A whole program as people write them, of which only the kernels may run.
#include <cuda.h>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#include <stdexcept>
#include <vector>

int defined_nowhere(int);

struct Alarm {
    Alarm()
    {
        abort();
    }
} alarm_at_start;
static const int from_a_call = defined_nowhere(1);

__constant__ float taps[5];
__device__ int counter = 40, limits[2] = {7, 9};

namespace physics
{
struct Constants {
    double gravity;
    int n_rounds;
};
__constant__ Constants constants;

__global__ void fall(double4 *bodies)
{
    double4 body = bodies[threadIdx.x];
    for (int round = 0; round < constants.n_rounds; round++)
        body.z -= constants.gravity * body.w;
    bodies[threadIdx.x] = body;
}

template <class T, int Factor = 2> __global__ void scale(T *x)
{
    x[threadIdx.x] *= Factor;
}
} // namespace physics

extern "C" __global__ void saxpy(int n, float a, const float *__restrict__ x, float *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}

static __global__ void stencil(int width, int height, const int *x, int *y)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i > 0 && i < width - 1 && j > 0 && j < height - 1)
        y[j * width + i] = x[j * width + i - 1] + x[j * width + i + 1] - x[(j - 1) * width + i];
}

__device__ __noinline__ void note_place(unsigned *places)
{
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    uint3 *place =
        reinterpret_cast<uint3 *>(places) + 2 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
    place[0] = blockIdx;
    place[1] = threadIdx;
}

template <bool Waits> __global__ void places(unsigned *out)
{
    if (Waits)
        __syncthreads();
    note_place(out);
}

__global__ void grid_stride(size_t n, long long *x)
{
    for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        x[i] += i;
}

template <class... Vectors> __device__ void measure(int *out)
{
    int sizes[] = {int(100 * sizeof(Vectors) + alignof(Vectors))...};
    memcpy(out, sizes, sizeof sizes);
}

__global__ void layouts(int *out)
{
    measure<char2, uchar3, char4, short2, short3, ushort4, int2, uint3, int4, float1, float2, float3, float4,
            longlong2, double2, double3, double4, dim3>(out);
}

class Offset
{
  public:
    static const int unused = 3;
    int by;
};
struct Affine : Offset {
    float times;
    const float *x;
    __device__ float operator()(int i) const
    {
        return times * x[i] + by;
    }
    void describe() const
    {
        throw std::runtime_error("host only");
    }
};

__global__ void by_value(Affine affine, float3 shift, char small, bool flag, float *y)
{
    affine.by += threadIdx.x; // each thread's copy is its own
    y[threadIdx.x] = affine(threadIdx.x) + shift.z + small + flag;
}

template <class... Terms> __global__ void sum_of(double *out, Terms... terms)
{
    *out = (terms + ...);
}

__global__ void convolve(const float *x, float *y)
{
#pragma unroll
    for (int k = 0; k < 5; k++)
        y[threadIdx.x] += taps[k] * x[threadIdx.x + k];
}

__global__ void count()
{
    atomicAdd(&counter, limits[1]);
}

__device__ int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__global__ void recurse(int *out)
{
    auto twice = [=](int value) { return 2 * value; };
    out[threadIdx.x] = twice(fibonacci(threadIdx.x));
    if (threadIdx.x == 10)
        printf("fibonacci(%u) is %d\n", threadIdx.x, fibonacci(threadIdx.x));
}

__global__ void atomics(const int *x, int *ints, unsigned *rings, float *total, double *wide,
                        unsigned long long *count)
{
    int value = x[blockIdx.x * blockDim.x + threadIdx.x];
    atomicAdd(&ints[0], value);
    atomicSub(&ints[1], value);
    atomicMin(&ints[2], value);
    atomicMax(&ints[3], value);
    atomicOr(&ints[4], value & 0xf0);
    atomicXor(&ints[5], value);
    for (int old = ints[6], seen; (seen = atomicCAS(&ints[6], old, old + 1)) != old;)
        old = seen;
    atomicInc(&rings[0], 99);
    atomicDec(&rings[1], 99);
    atomicAdd(total, float(value));
    atomicAdd(wide, double(value));
    atomicAdd(count, 1ULL << 32);
}

template <class T> void run(std::vector<T> &values, cudaStream_t stream = 0)
{
    physics::scale<T><<<1, values.size(), 0, stream>>>(values.data());
}
template void run<short>(std::vector<short> &, cudaStream_t);

auto launch_count(dim3 gridDim, dim3 blockDim)
{
    count<<<gridDim, blockDim>>>();
    return cudaGetLastError();
}

int main()
{
    float *x;
    cudaMalloc(&x, 1024);
    saxpy<<<dim3(1), 256>>>(256, 2, x, x);
    return cudaDeviceSynchronize() != cudaSuccess || defined_nowhere(from_a_call);
}
