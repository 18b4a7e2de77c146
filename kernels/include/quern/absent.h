/* Stands in for the headers of CUDA's libraries, which CPUs do not have. It declares what host code names
 * outside its functions, whose bodies are left out of the build. */
#pragma once

#include "../cuComplex.h"

namespace cub
{
}
namespace cuda::std
{
}
namespace thrust
{
}

typedef struct cublasContext *cublasHandle_t;
typedef struct cusolverDnContext *cusolverDnHandle_t;
typedef struct cusparseContext *cusparseHandle_t;
typedef struct curandGenerator_st *curandGenerator_t;
typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;

enum cublasStatus_t : int;
enum cublasOperation_t : int;
enum cusolverStatus_t : int;
enum cusparseStatus_t : int;
enum curandStatus_t : int;
enum cufftResult : int;

typedef struct curandStateXORWOW curandState, curandState_t;
typedef struct curandStatePhilox4_32_10 curandStatePhilox4_32_10_t;
