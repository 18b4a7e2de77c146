/* The other half, on the node's CPU: each centre moves to the mean of its points. `points` and `labels` are
 * const, so that only the centres go back to the device. */
#include <math.h>
#include <stdlib.h>

void update(int n_points, int n_centres, int n_dims, const float *points, const int *labels, float *centres,
            float *largest_move)
{
    double(*sums)[n_dims] = calloc(n_centres, sizeof *sums);
    int *counts = calloc(n_centres, sizeof *counts);
    if (!sums || !counts)
        abort();
    for (size_t i = 0; i < (size_t)n_points; i++) {
        counts[labels[i]]++;
        for (int d = 0; d < n_dims; d++)
            sums[labels[i]][d] += points[i * n_dims + d];
    }
    *largest_move = 0;
    for (size_t centre = 0; centre < (size_t)n_centres; centre++) {
        /* A centre with no points stays where it is. */
        for (int d = 0; d < n_dims && counts[centre] > 0; d++) {
            float mean = (float)(sums[centre][d] / counts[centre]), *place = &centres[centre * n_dims + d];
            *largest_move = fmaxf(*largest_move, fabsf(mean - *place));
            *place = mean;
        }
    }
    free(sums);
    free(counts);
}
