/* Counts values into equal bins over [low, high). Values outside that range, and NaNs, are left out.
 *
 * Each work-group counts its share in local memory, where atomics are cheap, and then adds its totals to
 * the global counts: one contended atomic for each bin and group, not one for each value. */
__kernel void histogram(ulong n, uint bins, float low, float high, __global const float *values,
                        __local uint *group_counts, __global uint *counts)
{
    size_t lane = get_local_id(0), lanes = get_local_size(0);
    for (size_t bin = lane; bin < bins; bin += lanes)
        group_counts[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    float bins_per_unit = bins / (high - low);
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) {
        float value = values[i];
        /* Rounding can carry a value just under `high` past the last bin. */
        if (value >= low && value < high)
            atomic_inc(&group_counts[min((uint)((value - low) * bins_per_unit), bins - 1)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t bin = lane; bin < bins; bin += lanes)
        if (group_counts[bin] > 0)
            atomic_add(&counts[bin], group_counts[bin]);
}
