/* Gravity between all pairs of n bodies, with G = 1. A step is a kick and then a drift: the symplectic
 * Euler method, under which energy does not wander off. Positions and velocities are n x 3 arrays. */
#define GROUP 128

/* Changes each velocity by the pull of all bodies. `softening`, above 0, bounds the force at close range
 * and makes a body's pull on itself 0. */
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void kick(uint n, float dt, float softening,
                                                                      __global const float *mass,
                                                                      __global const float *position,
                                                                      __global float *velocity)
{
    /* The group fetches bodies together, a tile at a time: x, y, z and mass. */
    __local float4 tile[GROUP];

    size_t i = get_global_id(0), lane = get_local_id(0);
    float3 here = i < n ? vload3(i, position) : (float3)0;
    float3 acceleration = 0;
    for (uint first = 0; first < n; first += GROUP) {
        /* The last tile is padded with bodies of no mass. */
        size_t other = first + lane;
        tile[lane] = other < n ? (float4)(vload3(other, position), mass[other]) : (float4)0;
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint j = 0; j < GROUP; j++) {
            float3 towards = tile[j].xyz - here;
            float inverse = rsqrt(dot(towards, towards) + softening * softening);
            acceleration += tile[j].w * inverse * inverse * inverse * towards;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n)
        vstore3(vload3(i, velocity) + dt * acceleration, i, velocity);
}

/* A launch of its own, since no body may move while others are still reading where it is. */
__kernel void drift(uint n, float dt, __global const float *velocity, __global float *position)
{
    size_t i = get_global_id(0);
    if (i < n)
        vstore3(vload3(i, position) + dt * vload3(i, velocity), i, position);
}
