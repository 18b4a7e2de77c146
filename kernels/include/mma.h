/* Warp matrix functions are declared, so that a program's other kernels can run, and refused where reached:
 * which lane holds which element of a fragment is the hardware's secret. */
#pragma once

#include "cuda_bf16.h"
#include "cuda_fp16.h"

namespace nvcuda::wmma
{

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision
{
typedef float tf32;
}

template <class Use, int Rows, int Columns, int Depth, class Element, class Layout = void> struct fragment {
    enum { num_elements = 8, num_storage_elements = 8 };
    Element x[num_elements];
};

QUERN_REFUSED(void, fill_fragment, WMMA)
QUERN_REFUSED(void, load_matrix_sync, WMMA)
QUERN_REFUSED(void, store_matrix_sync, WMMA)
QUERN_REFUSED(void, mma_sync, WMMA)
QUERN_REFUSED(float, __float_to_tf32, WMMA)

} // namespace nvcuda::wmma
