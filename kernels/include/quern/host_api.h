/* The runtime's types, which declarations in host code use. The bodies of host functions are left out of the
 * build, so its functions are only here for the few that must stay, and for kernels that call them. */
#pragma once

#include "threads.h"

#include <stddef.h>

enum cudaError {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorNotReady = 600,
    cudaErrorUnknown = 999
};
enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};
enum cudaError_enum { CUDA_SUCCESS };
enum cudaDeviceAttr : int;
enum cudaFuncCache : int;
enum cudaLimit : int;
enum cudaStreamCaptureMode : int;
enum CUdevice_attribute : int;

typedef cudaError cudaError_t;
typedef cudaError_enum CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr, cudaGraphConditionalHandle;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *cudaStream_t, *CUstream;
typedef struct CUevent_st *cudaEvent_t, *CUevent;
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUgraphExec_st *cudaGraphExec_t;
typedef struct CUgraphNode_st *cudaGraphNode_t;
typedef struct CUmemPoolHandle_st *cudaMemPool_t;
typedef struct cudaArray *cudaArray_t;
typedef const struct cudaArray *cudaArray_const_t;
typedef struct cudaMipmappedArray *cudaMipmappedArray_t;
typedef struct cudaGraphicsResource *cudaGraphicsResource_t;

struct cudaExtent {
    size_t width, height, depth;
};
struct cudaPos {
    size_t x, y, z;
};
struct cudaPitchedPtr {
    void *ptr;
    size_t pitch, xsize, ysize;
};
struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs;
};

struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, totalConstMem, sharedMemPerBlock, sharedMemPerMultiprocessor;
    int major, minor, multiProcessorCount, warpSize, regsPerBlock;
    int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
    /* CUDA 13 removed these. */
    int clockRate, memoryClockRate, deviceOverlap, computeMode, kernelExecTimeoutEnabled, maxTexture1DLinear,
        singleToDoublePrecisionPerfRatio, cooperativeMultiDeviceLaunch;
};

constexpr cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth)
{
    return {width, height, depth};
}
constexpr cudaPos make_cudaPos(size_t x, size_t y, size_t z)
{
    return {x, y, z};
}

#define CUDART_CB
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaEventDefault 0
#define cudaEventDisableTiming 2
#define cudaHostAllocDefault 0
#define cudaMemAttachGlobal 1
#define cudaStreamLegacy cudaStream_t(1)
#define cudaStreamPerThread cudaStream_t(2)
#define cudaStreamTailLaunch cudaStream_t(3)
#define cudaStreamFireAndForget cudaStream_t(4)

/* A function that takes anything, and is refused in the name of `feature` if a kernel reaches it. */
#define QUERN_REFUSED(Result, name, feature)                                                                 \
    template <class... Arguments> inline Result name(const Arguments &...)                                   \
    {                                                                                                        \
        quern_unsupported_##feature();                                                                       \
        return quern::nothing<Result>();                                                                     \
    }
#define QUERN_RUNTIME(name) QUERN_REFUSED(cudaError_t, name, dynamic_parallelism)

namespace quern
{
template <class Result> inline Result nothing()
{
    return Result();
}
} // namespace quern

QUERN_REFUSED(const char *, cudaGetErrorName, dynamic_parallelism)
QUERN_REFUSED(const char *, cudaGetErrorString, dynamic_parallelism)
QUERN_RUNTIME(cudaGetLastError)
QUERN_RUNTIME(cudaPeekAtLastError)
QUERN_RUNTIME(cudaDeviceSynchronize)
QUERN_RUNTIME(cudaDeviceReset)
QUERN_RUNTIME(cudaDeviceGetAttribute)
QUERN_RUNTIME(cudaGetDevice)
QUERN_RUNTIME(cudaSetDevice)
QUERN_RUNTIME(cudaGetDeviceCount)
QUERN_RUNTIME(cudaGetDeviceProperties)
QUERN_RUNTIME(cudaMalloc)
QUERN_RUNTIME(cudaMallocHost)
QUERN_RUNTIME(cudaMallocManaged)
QUERN_RUNTIME(cudaFree)
QUERN_RUNTIME(cudaFreeHost)
QUERN_RUNTIME(cudaMemcpy)
QUERN_RUNTIME(cudaMemcpyAsync)
QUERN_RUNTIME(cudaMemcpyToSymbol)
QUERN_RUNTIME(cudaMemcpyFromSymbol)
QUERN_RUNTIME(cudaMemset)
QUERN_RUNTIME(cudaMemsetAsync)
QUERN_RUNTIME(cudaStreamCreate)
QUERN_RUNTIME(cudaStreamCreateWithFlags)
QUERN_RUNTIME(cudaStreamDestroy)
QUERN_RUNTIME(cudaStreamSynchronize)
QUERN_RUNTIME(cudaStreamWaitEvent)
QUERN_RUNTIME(cudaEventCreate)
QUERN_RUNTIME(cudaEventCreateWithFlags)
QUERN_RUNTIME(cudaEventDestroy)
QUERN_RUNTIME(cudaEventRecord)
QUERN_RUNTIME(cudaEventSynchronize)
QUERN_RUNTIME(cudaEventElapsedTime)
QUERN_RUNTIME(cudaGraphSetConditional)

/* CUDA 13 removed or changed these. */
QUERN_RUNTIME(cudaThreadSynchronize)
QUERN_RUNTIME(cudaThreadExit)
QUERN_RUNTIME(cudaThreadSetLimit)
QUERN_RUNTIME(cudaThreadGetLimit)
QUERN_RUNTIME(cudaThreadSetCacheConfig)
QUERN_RUNTIME(cudaThreadGetCacheConfig)
QUERN_RUNTIME(cudaSetDoubleForDevice)
QUERN_RUNTIME(cudaSetDoubleForHost)
QUERN_RUNTIME(cudaMemPrefetchAsync)
QUERN_RUNTIME(cudaMemAdvise)
QUERN_RUNTIME(cudaGraphAddDependencies)
QUERN_RUNTIME(cudaGraphAddNode)
