/* The costly half of a round of k-means: each point finds its nearest centre. */
__kernel void assign(int n_points, int n_centres, int n_dims, __global const float *points,
                     __global const float *centres, __global int *labels)
{
    size_t i = get_global_id(0);
    if (i >= n_points)
        return;
    int nearest = 0;
    float least = INFINITY;
    for (int centre = 0; centre < n_centres; centre++) {
        float distance = 0;
        for (int d = 0; d < n_dims; d++) {
            float gap = points[i * n_dims + d] - centres[centre * n_dims + d];
            distance += gap * gap;
        }
        if (distance < least) {
            least = distance;
            nearest = centre;
        }
    }
    labels[i] = nearest;
}
