/* y = a x + y, with one work-item for each element. */
__kernel void saxpy(ulong n, float a, __global const float *x, __global float *y)
{
    /* The launch is rounded up to whole work-groups, so the last may reach past the end. */
    size_t i = get_global_id(0);
    if (i < n)
        y[i] += a * x[i];
}
