/* Heat spreading through a plate with insulated edges, by explicit finite differences. */

/* Adds a disc of extra temperature in the middle of the plate. */
__kernel void add_hot_spot(int rows, int columns, float radius, float temperature, __global float *grid)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row >= rows || column >= columns)
        return;
    float dx = column - 0.5f * (columns - 1), dy = row - 0.5f * (rows - 1);
    if (dx * dx + dy * dy <= radius * radius)
        grid[(size_t)row * columns + column] += temperature;
}

/* One round. `rate` is diffusivity * dt / dx^2, and is stable up to 0.25. */
__kernel void diffuse(int rows, int columns, float rate, __global const float *grid, __global float *next)
{
    int column = get_global_id(0), row = get_global_id(1);
    if (row >= rows || column >= columns)
        return;

    /* A cell on an edge stands in for its missing neighbour, so no heat leaves the plate. */
    size_t i = (size_t)row * columns + column;
    float north = grid[row > 0 ? i - columns : i];
    float south = grid[row < rows - 1 ? i + columns : i];
    float west = grid[column > 0 ? i - 1 : i];
    float east = grid[column < columns - 1 ? i + 1 : i];
    next[i] = grid[i] + rate * (north + south + west + east - 4 * grid[i]);
}
