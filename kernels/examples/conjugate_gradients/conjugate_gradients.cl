/* The matrix of Poisson's equation on a square grid whose border is held at zero. It is never stored. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

/* q = A p, where A is the five-point Laplacian with its sign changed, which makes it positive definite. */
__kernel void apply_matrix(int side, __global const double *p, __global double *q)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row >= side || column >= side)
        return;
    size_t i = (size_t)row * side + column;
    double north = row > 0 ? p[i - side] : 0;
    double south = row < side - 1 ? p[i + side] : 0;
    double west = column > 0 ? p[i - 1] : 0;
    double east = column < side - 1 ? p[i + 1] : 0;
    q[i] = 4 * p[i] - north - south - west - east;
}
