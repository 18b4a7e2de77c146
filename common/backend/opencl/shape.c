#include "backend/opencl/shape.h"

#define SIZES_FORMAT "[%zu, %zu, %zu]"
#define SIZES(sizes) (sizes)[0], (sizes)[1], (sizes)[2]

enum {
    POCL_SMALL_GRID = 65535, /* PoCL has other code for grids narrower than this */
    MAX_SHAPES_NOTED = 4096,
};

static bool apply_required_size(const QnKernel *kernel, QnClShape *shape, GError **error)
{
    const size_t *required = kernel->required_local;
    if (shape->local[0] && memcmp(shape->local, required, sizeof shape->local) != 0)
        return qn_fail(error, QN_BAD_LAUNCH,
                       "the local size is " SIZES_FORMAT
                       ", but %s has a reqd_work_group_size of " SIZES_FORMAT,
                       SIZES(shape->local), kernel->signature->name, SIZES(required));
    for (int dim = 0; dim < 3; dim++)
        if (shape->global[dim] % required[dim])
            return qn_fail(error, QN_BAD_LAUNCH,
                           "%s has a reqd_work_group_size of " SIZES_FORMAT
                           ", which does not divide the global size " SIZES_FORMAT,
                           kernel->signature->name, SIZES(required), SIZES(shape->global));
    memcpy(shape->local, required, sizeof shape->local);
    return true;
}

/* The kernel's own limit is left to the driver: NVIDIA's reports 256 for kernels that run with 1024. */
static bool check_device_limits(const QnDeviceInfo *info, const size_t local[3], GError **error)
{
    double n_items = (double)local[0] * (double)local[1] * (double)local[2];
    if (n_items > (double)info->max_work_group_size)
        return qn_fail(error, QN_BAD_LAUNCH,
                       "a work-group of " SIZES_FORMAT
                       " has %.0f work-items, and max_work_group_size is %" PRIu64 " on %s",
                       SIZES(local), n_items, info->max_work_group_size, info->name);
    for (int dim = 0; dim < 3; dim++)
        if (local[dim] > info->max_work_item_sizes[dim])
            return qn_fail(error, QN_BAD_LAUNCH,
                           "the local size is %zu in dimension %d, and max_work_item_sizes allows %" PRIu64
                           " there on %s",
                           local[dim], dim, info->max_work_item_sizes[dim], info->name);
    return true;
}

bool qn_cl_shape_of(const QnKernel *kernel, const QnLaunch *launch, QnClShape *shape, GError **error)
{
    if (launch->n_dims == 0)
        return qn_fail(error, QN_BAD_LAUNCH, "%s is an OpenCL kernel, and needs \"global\" or \"grid\"",
                       kernel->signature->name);
    if (launch->shared_bytes)
        return qn_fail(error, QN_BAD_LAUNCH,
                       "OpenCL has no shared_bytes; give the kernel a __local pointer, and pass "
                       "{\"local_bytes\": %" PRIu64 "} for it",
                       launch->shared_bytes);
    for (uint32_t dim = 0; dim < 3; dim++) {
        bool used = dim < launch->n_dims;
        shape->global[dim] = used ? launch->global[dim] : 1;
        shape->offset[dim] = used ? launch->offset[dim] : 0;
        shape->local[dim] = used ? launch->local[dim] : launch->local[0] != 0;
    }
    return (!kernel->required_local[0] || apply_required_size(kernel, shape, error)) &&
           check_device_limits(&kernel->device->traits.info, shape->local, error);
}

bool qn_cl_shape_fail(const QnKernel *kernel, const QnClShape *shape, cl_int status, GError **error)
{
    const char *name = kernel->signature->name, *device = kernel->device->traits.info.name;
    size_t n_items = shape->local[0] * shape->local[1] * shape->local[2];
    if (n_items > kernel->max_work_group_size &&
        (status == CL_INVALID_WORK_GROUP_SIZE || status == CL_OUT_OF_RESOURCES))
        return qn_fail(error, QN_BAD_LAUNCH,
                       "%s needs too many of the resources of %s to run in work-groups of %zu (%s); the "
                       "driver gives its work-group size limit as %zu",
                       name, device, n_items, qn_cl_status_name(status), kernel->max_work_group_size);
    return qn_fail(error, QN_BAD_LAUNCH, "%s refused to launch %s over a global size of " SIZES_FORMAT ": %s",
                   device, name, SIZES(shape->global), qn_cl_status_name(status));
}

/* What PoCL specialises a kernel's code for. */
typedef struct {
    size_t sizes[3]; /* local, or the global ones from which the driver chooses it */
    size_t is_chosen, has_offset, is_small;
} Variant;

static guint hash_variant(const void *key)
{
    const Variant *variant = key;
    return (guint)((variant->sizes[2] * 8191 + variant->sizes[1]) * 8191 + variant->sizes[0]);
}

static gboolean is_same_variant(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(Variant)) == 0;
}

bool qn_cl_shape_note_launch(QnKernel *kernel, const QnClShape *shape)
{
    if (!kernel->device->traits.is_pocl_cpu)
        return false;
    Variant variant = {
        .is_chosen = shape->local[0] == 0,
        .has_offset = shape->offset[0] || shape->offset[1] || shape->offset[2],
        .is_small = MAX(MAX(shape->global[0], shape->global[1]), shape->global[2]) < POCL_SMALL_GRID,
    };
    memcpy(variant.sizes, variant.is_chosen ? shape->global : shape->local, sizeof variant.sizes);
    if (!kernel->generated)
        kernel->generated = g_hash_table_new_full(hash_variant, is_same_variant, g_free, NULL);
    if (g_hash_table_contains(kernel->generated, &variant))
        return false;
    if (g_hash_table_size(kernel->generated) == MAX_SHAPES_NOTED)
        g_hash_table_remove_all(kernel->generated);
    return g_hash_table_add(kernel->generated, g_memdup2(&variant, sizeof variant));
}
