/* Spherical grains falling into a cubic box, by the discrete-element method. Grains that overlap push each
 * other apart through a spring and a dashpot, and rub with a viscous friction that Coulomb's law caps. They
 * do not spin.
 *
 * Each step sorts the grains into cells at least one diameter wide, so that a grain can touch only those in
 * the 27 cells around it. The sort is by counting: count_grains, find_starts, fill_cells, order_cells. */

struct Physics {
    double dt, gravity, box_size;
    double stiffness; /* force for each unit of overlap */
    double damping;   /* force for each unit of speed, along the normal and across it */
    double friction;  /* Coulomb's coefficient */
};

/* The job's `symbol` step fills it from a buffer of doubles. */
__constant__ Physics physics;

/* A position has the grain's radius in w, and a velocity its mass. These operators work on x, y and z, and
 * keep the w of their first vector. */
__device__ double4 operator+(double4 a, double4 b)
{
    return {a.x + b.x, a.y + b.y, a.z + b.z, a.w};
}

__device__ double4 operator*(double scale, double4 a)
{
    return {scale * a.x, scale * a.y, scale * a.z, a.w};
}

__device__ double4 operator-(double4 a, double4 b)
{
    return a + -1 * b;
}

__device__ double dot(double4 a, double4 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

__device__ int thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* The box's cells, `side` along each edge. */
struct Cells {
    int side;

    /* What has sunk into a wall counts as being in the cell beside it. */
    __device__ int along(double coordinate) const
    {
        return min(max(__double2int_rd(coordinate * side / physics.box_size), 0), side - 1);
    }
    __device__ int3 around(double4 position) const
    {
        return {along(position.x), along(position.y), along(position.z)};
    }
    __device__ int index(int3 cell) const
    {
        return (cell.z * side + cell.y) * side + cell.x;
    }
};

/* Turns four random numbers in [0, 1) into a grain near its site in a lattice, clear of the others. */
__global__ void place(int n, int sites_per_side, double max_radius, double density, const double4 *noise,
                      double4 *positions, double4 *velocities)
{
    int i = thread_index();
    if (i >= n)
        return;
    double spacing = physics.box_size / sites_per_side, radius = max_radius * (0.7 + 0.3 * noise[i].w);
    int row = i / sites_per_side;
    double4 site = make_double4(i % sites_per_side, row % sites_per_side, row / sites_per_side, radius);
    positions[i] =
        spacing * site + make_double4(radius, radius, radius, 0) + (spacing - 2 * radius) * noise[i];
    velocities[i] = {0, 0, 0, density * 4 / 3 * M_PI * radius * radius * radius};
}

/* Sorting */

__global__ void count_grains(int n, Cells cells, const double4 *positions, int *counts)
{
    int i = thread_index();
    if (i < n)
        atomicAdd(&counts[cells.index(cells.around(positions[i]))], 1);
}

/* Cell c gets the slots from starts[c] to starts[c + 1]. One warp does it, each lane taking a run of cells;
 * for millions of cells, use the scan example. */
__global__ void find_starts(int n_cells, const int *counts, int *starts)
{
    int lane = threadIdx.x, run = (n_cells + warpSize - 1) / warpSize;
    int first = lane * run, end = min(first + run, n_cells), own = 0;
    for (int cell = first; cell < end; cell++)
        own += counts[cell];

    int through_lane = own;
    for (int distance = 1; distance < warpSize; distance *= 2) {
        int before = __shfl_up_sync(0xffffffff, through_lane, distance);
        through_lane += lane >= distance ? before : 0;
    }
    for (int cell = first, slot = through_lane - own; cell < end; cell++)
        starts[cell + 1] = slot += counts[cell];
}

/* Counts down as it goes, which leaves zeros for the next step. */
__global__ void fill_cells(int n, Cells cells, const double4 *positions, const int *starts, int *counts,
                           int *grains)
{
    int i = thread_index();
    if (i >= n)
        return;
    int cell = cells.index(cells.around(positions[i]));
    grains[starts[cell] + atomicSub(&counts[cell], 1) - 1] = i;
}

/* Atomics leave a cell's few grains in any order. Forces would be summed in that order, and in a chaotic
 * system one different rounding is soon a different result. */
__global__ void order_cells(int n_cells, const int *starts, int *grains)
{
    int cell = thread_index();
    if (cell >= n_cells)
        return;
    for (int first = starts[cell], next = first + 1; next < starts[cell + 1]; next++) {
        int grain = grains[next], slot = next;
        for (; slot > first && grains[slot - 1] > grain; slot--)
            grains[slot] = grains[slot - 1];
        grains[slot] = grain;
    }
}

/* Forces */

/* On a grain that moves at `velocity` relative to what it touches. `normal` points towards the grain. */
__device__ double4 contact_force(double overlap, double4 normal, double4 velocity)
{
    if (overlap <= 0)
        return {};
    double parting = dot(velocity, normal);
    double push = fmax(physics.stiffness * overlap - physics.damping * parting, 0.0); /* grains never stick */
    double4 slip = velocity - parting * normal;
    double speed = sqrt(dot(slip, slip));
    double drag = speed > 0 ? fmin(physics.damping, physics.friction * push / speed) : 0;
    return push * normal - drag * slip;
}

__device__ double4 force_of_walls(double4 position, double4 velocity)
{
    const double4 axes[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    double4 force = {};
    for (double4 axis : axes) {
        double height = dot(position, axis);
        force = force + contact_force(position.w - height, axis, velocity) +
                contact_force(position.w - (physics.box_size - height), -1 * axis, velocity);
    }
    return force;
}

__device__ double4 force_of_grain(double4 position, double4 velocity, double4 other, double4 other_velocity)
{
    double4 apart = position - other;
    double reach = position.w + other.w, squared = dot(apart, apart);
    if (squared == 0 || squared >= reach * reach) /* 0 is the grain itself */
        return {};
    double distance = sqrt(squared);
    return contact_force(reach - distance, 1 / distance * apart, velocity - other_velocity);
}

/* A step of the symplectic Euler method. Threads take the grains in sorted order, so that those of a warp
 * read the same neighbours. */
__global__ void advance(int n, Cells cells, const int *__restrict__ starts, const int *__restrict__ grains,
                        const double4 *__restrict__ positions, const double4 *__restrict__ velocities,
                        double4 *next_positions, double4 *next_velocities)
{
    if (thread_index() >= n)
        return;
    int i = grains[thread_index()], last = cells.side - 1;
    double4 position = positions[i], velocity = velocities[i], force = force_of_walls(position, velocity);

    int3 home = cells.around(position);
    for (int z = max(home.z - 1, 0); z <= min(home.z + 1, last); z++)
        for (int y = max(home.y - 1, 0); y <= min(home.y + 1, last); y++) {
            /* Three cells along x are one run of slots. */
            int end = starts[cells.index({min(home.x + 1, last), y, z}) + 1];
            for (int slot = starts[cells.index({max(home.x - 1, 0), y, z})]; slot < end; slot++) {
                int j = grains[slot];
                force = force + force_of_grain(position, velocity, positions[j], velocities[j]);
            }
        }

    force.z -= velocity.w * physics.gravity;
    next_velocities[i] = velocity = velocity + physics.dt / velocity.w * force;
    next_positions[i] = position + physics.dt * velocity;
}
