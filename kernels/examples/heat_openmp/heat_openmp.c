/* Heat spreading through a plate with insulated edges, by explicit finite differences. A step calls each
 * function once, and OpenMP shares its loops out over the device's cores. */
#include <stddef.h>

/* Adds a disc of extra temperature in the middle of the plate. */
void add_hot_spot(int rows, int columns, float radius, float temperature, float *grid)
{
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            float dx = 0.5f * (float)(2 * column - (columns - 1)), dy = 0.5f * (float)(2 * row - (rows - 1));
            if (dx * dx + dy * dy <= radius * radius)
                grid[(size_t)row * columns + column] += temperature;
        }
    }
}

static inline float updated(float rate, float cell, float north, float south, float west, float east)
{
    return cell + rate * (north + south + west + east - 4 * cell);
}

/* One round. `rate` is diffusivity * dt / dx^2, and is stable up to 0.25. */
void diffuse(int rows, int columns, float rate, const float *restrict grid, float *restrict next)
{
    int last = columns - 1;
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
        /* A cell on an edge stands in for its missing neighbour, so no heat leaves the plate. */
        const float *here = grid + (size_t)row * columns;
        const float *north = row > 0 ? here - columns : here;
        const float *south = row < rows - 1 ? here + columns : here;
        float *to = next + (size_t)row * columns;

        /* With the two ends done apart, the loop between them has no branch and is vectorised. */
        to[0] = updated(rate, here[0], north[0], south[0], here[0], here[last > 0 ? 1 : 0]);
#pragma omp simd
        for (int i = 1; i < last; i++)
            to[i] = updated(rate, here[i], north[i], south[i], here[i - 1], here[i + 1]);
        if (last > 0)
            to[last] = updated(rate, here[last], north[last], south[last], here[last - 1], here[last]);
    }
}
