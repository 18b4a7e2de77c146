/* Breadth-first search over a directed graph, given as a list of (from, to) edges in any order.
 *
 * Each launch advances the frontier by one level, with one work-item for each edge. That balances the
 * load whatever the degrees, and suits graphs of small diameter. */
#define UNREACHED (-1)

/* Gives distance `level` + 1 to each unreached vertex next to one at `level`. Sets `grew` if there is one. */
__kernel void advance(uint n_vertices, ulong n_edges, int level, __global const int2 *edges,
                      __global int *distance, __global int *grew)
{
    size_t i = get_global_id(0);
    if (i >= n_edges)
        return;
    uint from = edges[i].x, to = edges[i].y;
    if (from >= n_vertices || to >= n_vertices)
        return;

    /* Work-items race here, harmlessly: all that write to a place write the same value, and it is never
     * `level`, so the frontier stays as it was when the launch began. */
    if (distance[from] == level && distance[to] == UNREACHED) {
        distance[to] = level + 1;
        *grew = 1;
    }
}
