#include "backend/opencl/arguments.h"

#include "backend/opencl/memory.h"

static bool set(QnKernel *kernel, uint32_t index, size_t size_bytes, const void *value, GError **error)
{
    cl_int status = clSetKernelArg(kernel->handle, index, size_bytes, value);
    kernel->bindings[index].is_set = status == CL_SUCCESS;
    return status == CL_SUCCESS ||
           qn_fail(error, qn_cl_status_is_out_of_memory(status) ? QN_OUT_OF_MEMORY : QN_BAD_ARGUMENT,
                   "the driver refused it with %s", qn_cl_status_name(status));
}

static bool set_if_changed(QnKernel *kernel, uint32_t index, uint64_t key, size_t size_bytes,
                           const void *value, GError **error)
{
    QnClBinding *binding = &kernel->bindings[index];
    if (binding->is_set && binding->key == key)
        return true;
    binding->key = key;
    return set(kernel, index, size_bytes, value, error);
}

static bool check_constant(const QnClTraits *traits, QnPlace place, GError **error)
{
    uint64_t size_bytes = place.memory ? place.memory->size_bytes - place.offset_bytes : 0;
    return size_bytes <= traits->constant_buffer_bytes ||
           qn_fail(error, QN_BAD_LAUNCH,
                   "%" PRIu64 " bytes are more than the constant buffer size of %s, which is %" PRIu64
                   " bytes; a __global const pointer has no such limit",
                   size_bytes, traits->info.name, traits->constant_buffer_bytes);
}

static bool bind_pointer(QnKernel *kernel, uint32_t index, const QnArgument *argument, GError **error)
{
    if (argument->bytes)
        return qn_fail(
            error, QN_UNSUPPORTED,
            "OpenCL cannot point at a struct given as an argument; put it in a buffer, or have the "
            "kernel take it by value");
    if (kernel->bindings[index].is_constant &&
        !check_constant(&kernel->device->traits, argument->place, error))
        return false;
    QnClBuffer buffer;
    return qn_cl_buffer_at(argument->place, &buffer, error) &&
           set_if_changed(kernel, index, buffer.serial, sizeof(cl_mem), &buffer.handle, error);
}

static bool bind_value(QnKernel *kernel, uint32_t index, const QnArgument *argument, GError **error)
{
    QnClBinding *binding = &kernel->bindings[index];
    size_t size_bytes = kernel->signature->parameters[index].size_bytes;
    if (argument->size_bytes != size_bytes)
        return qn_fail(error, QN_BAD_ARGUMENT, "it takes %zu bytes, not %zu", size_bytes,
                       argument->size_bytes);
    if (binding->is_set && memcmp(binding->bytes, argument->bytes, size_bytes) == 0)
        return true;
    memcpy(binding->bytes, argument->bytes, size_bytes);
    return set(kernel, index, size_bytes, binding->bytes, error);
}

static bool bind(QnKernel *kernel, uint32_t index, const QnArgument *argument, GError **error)
{
    switch (kernel->signature->parameters[index].kind) {
    case QN_PARAMETER_POINTER:
        return bind_pointer(kernel, index, argument, error);
    case QN_PARAMETER_NUMBER:
    case QN_PARAMETER_VALUE:
        return bind_value(kernel, index, argument, error);
    case QN_PARAMETER_LOCAL:
        /* Drivers refuse a size of 0, which a job's arithmetic may well give. */
        return set_if_changed(kernel, index, argument->size_bytes, MAX(argument->size_bytes, 1), NULL, error);
    default:
        return qn_fail(error, QN_UNSUPPORTED, "a job cannot pass this type");
    }
}

static bool check_local_memory(const QnKernel *kernel, const QnArgument *arguments, GError **error)
{
    const QnDeviceInfo *info = &kernel->device->traits.info;
    uint64_t given_bytes = 0;
    for (uint32_t i = 0; i < kernel->signature->n_parameters; i++)
        if (kernel->signature->parameters[i].kind == QN_PARAMETER_LOCAL &&
            !g_uint64_checked_add(&given_bytes, given_bytes, arguments[i].size_bytes))
            given_bytes = UINT64_MAX;
    if (given_bytes <= info->local_memory_bytes &&
        kernel->static_local_bytes <= info->local_memory_bytes - given_bytes)
        return true;
    return qn_fail(error, QN_BAD_LAUNCH,
                   "%s needs %" PRIu64 " bytes of local memory for its arguments and %" PRIu64
                   " of its own, and local_memory_bytes is %" PRIu64 " on %s",
                   kernel->signature->name, given_bytes, kernel->static_local_bytes, info->local_memory_bytes,
                   info->name);
}

bool qn_cl_arguments_bind(QnKernel *kernel, const QnArgument *arguments, GError **error)
{
    const QnSignature *signature = kernel->signature;
    if (!check_local_memory(kernel, arguments, error))
        return false;
    for (uint32_t i = 0; i < signature->n_parameters; i++) {
        if (!bind(kernel, i, &arguments[i], error)) {
            g_prefix_error(error, "parameter \"%s\" (%s) of %s: ", signature->parameters[i].name,
                           signature->parameters[i].type, signature->name);
            return false;
        }
    }
    return true;
}

uint64_t qn_cl_arguments_memory_bytes(const QnKernel *kernel, const QnArgument *arguments)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint64_t size_bytes = 0;
    for (uint32_t i = 0; i < kernel->signature->n_parameters; i++) {
        QnMemory *memory = arguments[i].place.memory;
        if (kernel->signature->parameters[i].kind == QN_PARAMETER_POINTER && memory &&
            g_hash_table_add(seen, memory))
            size_bytes += memory->size_bytes;
    }
    return size_bytes;
}
