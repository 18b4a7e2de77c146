/* CUDA for CPUs. As with nvcc, every program has this header unasked. See docs/cuda-on-cpus.md. */
#pragma once

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <new>
#include <utility>

#include "quern/atomics.h"
#include "quern/entry.h"
#include "quern/intrinsics.h"
#include "quern/packed.h"
#include "quern/shifts.h"
#include "quern/textures.h"
#include "quern/warp.h"
#ifdef QUERN_LOCKSTEP
#include "quern/lockstep.h"
#endif

/* Programs take the paths for Volta, which lean least on instructions that only inline PTX can reach. */
#define __CUDA_ARCH__ 700
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION 13000
#define CUDART_VERSION 13000

/* Programs test these to learn what has been declared. */
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__

/* These pass through the preprocessor, and the backend rewrites them. */
#define __global__ __global__
#define __device__ __device__
#define __constant__ __constant__
#define __managed__ __managed__
#define __shared__ __shared__
#define __noinline__ __noinline__
#define __launch_bounds__(...) __launch_bounds__(__VA_ARGS__)

#define __host__
#define __forceinline__ inline
#define __inline_hint__
#define __grid_constant__
#define __maxnreg__(count)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
