/* Three stages that find the peaks of a noisy signal. Each is stored as a function, and pipeline.json calls
 * them. */

/* The mean of the samples within `radius`, of which there are fewer at the ends. */
kernel void smooth(int radius, global const float *samples, global float *smoothed)
{
    int i = get_global_id(0);
    int first = max(i - radius, 0), last = min(i + radius, (int)get_global_size(0) - 1);
    float sum = 0;
    for (int j = first; j <= last; j++)
        sum += samples[j];
    smoothed[i] = sum / (last - first + 1);
}

/* 1 where a sample is at least `height`, and above both its neighbours. */
kernel void mark_peaks(float height, global const float *samples, global uchar *marks)
{
    int i = get_global_id(0);
    bool is_inner = i > 0 && i < (int)get_global_size(0) - 1;
    marks[i] = is_inner && samples[i] >= height && samples[i] > samples[i - 1] && samples[i] > samples[i + 1];
}

kernel void count_in_windows(int n, int window, global const uchar *marks, global int *counts)
{
    int first = get_global_id(0) * window, count = 0;
    for (int i = first; i < min(first + window, n); i++)
        count += marks[i];
    counts[get_global_id(0)] = count;
}
