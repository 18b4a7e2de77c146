/* How many rounds of z = z * z + c each point takes to leave the circle of radius 2, up to `limit`.
 *
 * The job is split by rows. `counts` holds only a part's own, so the kernel is told which is its first. */
#pragma OPENCL FP_CONTRACT OFF /* so that every device draws the very same picture */

__kernel void mandelbrot(int first_row, float left, float top, float pitch, int limit, __global int *counts)
{
    int column = get_global_id(0), row = get_global_id(1);
    float c_re = left + pitch * column, c_im = top - pitch * (first_row + row);
    float re = 0, im = 0;
    int count = 0;
    for (; count < limit && re * re + im * im <= 4; count++) {
        float next_re = re * re - im * im + c_re;
        im = 2 * re * im + c_im;
        re = next_re;
    }
    counts[row * get_global_size(0) + column] = count;
}
