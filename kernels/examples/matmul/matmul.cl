/* c = a b for row-major matrices of any size: a is m x k, b is k x n and c is m x n.
 *
 * A work-group computes one tile of c. It walks along k with a tile each of a and b in local memory, so
 * that every value fetched from global memory is used TILE times. */
#define TILE 16

__kernel __attribute__((reqd_work_group_size(TILE, TILE, 1))) void
matmul(uint m, uint n, uint k, __global const float *a, __global const float *b, __global float *c)
{
    __local float a_tile[TILE][TILE], b_tile[TILE][TILE];

    /* Dimension 0 runs along rows, so that neighbouring work-items touch neighbouring addresses. */
    size_t column = get_global_id(0), row = get_global_id(1);
    size_t x = get_local_id(0), y = get_local_id(1);

    float sum = 0;
    for (uint first = 0; first < k; first += TILE) {
        /* Work-items past an edge cannot leave, since all must reach the barriers. They load zeros. */
        a_tile[y][x] = row < m && first + x < k ? a[row * k + first + x] : 0;
        b_tile[y][x] = first + y < k && column < n ? b[(first + y) * n + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint i = 0; i < TILE; i++)
            sum += a_tile[y][i] * b_tile[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < m && column < n)
        c[row * n + column] = sum;
}
