#include "call.h"

#include "abi.h"
#include "memory.h"

/* Enough for a struct that holds the widest vectors. */
enum { POINTEE_ALIGN_BYTES = 64 };

/* Our copy of a struct that is passed by pointer, which the function is free to write to. */
typedef struct {
    void *data;
    size_t size_bytes;
} Pointee;

struct QnCall {
    QnArena *arena;
    const QnSignature *signature;
    QnFrameLayout layout;
    ffi_cif cif;
    char *frame;
    void **values;
    Pointee *pointees; /* one for each parameter */
};

static bool check_supported(const QnSignature *signature, GError **error)
{
    for (uint32_t i = 0; i < signature->n_parameters; i++) {
        const QnParameter *parameter = &signature->parameters[i];
        if (parameter->kind == QN_PARAMETER_UNSUPPORTED || parameter->kind == QN_PARAMETER_LOCAL)
            return qn_fail(error, QN_UNSUPPORTED,
                           "parameter %s of %s has the type %s, which cannot be passed", parameter->name,
                           signature->name, parameter->type);
    }
    return true;
}

QnCall *qn_call_new(const QnSignature *signature, GError **error)
{
    if (!check_supported(signature, error))
        return NULL;
    g_autoptr(QnArena) arena = qn_arena_new();
    QnCall *call = qn_arena_array(arena, QnCall, 1);
    call->signature = signature;
    call->layout = qn_abi_frame(signature, arena);
    call->frame = qn_arena_alloc(arena, call->layout.size_bytes);
    call->values = qn_arena_array(arena, void *, call->layout.n_values);
    call->pointees = qn_arena_array(arena, Pointee, signature->n_parameters);
    if (ffi_prep_cif(&call->cif, FFI_DEFAULT_ABI, call->layout.n_values, &ffi_type_void,
                     call->layout.value_types) != FFI_OK) {
        qn_fail(error, QN_UNSUPPORTED, "libffi cannot call %s", signature->name);
        return NULL;
    }
    call->arena = g_steal_pointer(&arena);
    return call;
}

void qn_call_free(QnCall *call)
{
    for (uint32_t i = 0; i < call->signature->n_parameters; i++)
        g_aligned_free(call->pointees[i].data);
    qn_arena_free(call->arena);
}

static void *copy_pointee(Pointee *pointee, const QnParameter *parameter, const QnArgument *argument)
{
    size_t size_bytes = MAX(argument->size_bytes, parameter->size_bytes);
    if (!pointee->data || size_bytes > pointee->size_bytes) {
        g_aligned_free(pointee->data);
        pointee->data =
            g_aligned_alloc(size_bytes / POINTEE_ALIGN_BYTES + 1, POINTEE_ALIGN_BYTES, POINTEE_ALIGN_BYTES);
        pointee->size_bytes = size_bytes;
    }
    memcpy(pointee->data, argument->bytes, argument->size_bytes);
    memset((char *)pointee->data + argument->size_bytes, 0, size_bytes - argument->size_bytes);
    return pointee->data;
}

static void store_argument(QnCall *call, uint32_t index, const QnArgument *argument)
{
    const QnParameter *parameter = &call->signature->parameters[index];
    char *slot = call->frame + call->layout.slot_offsets[index];
    if (parameter->kind == QN_PARAMETER_POINTER) {
        void *address = argument->bytes ? copy_pointee(&call->pointees[index], parameter, argument)
                                        : qn_place_address(argument->place);
        memcpy(slot, &address, sizeof address);
    } else {
        g_assert(argument->size_bytes == parameter->size_bytes);
        memcpy(slot, argument->bytes, argument->size_bytes);
    }
}

void qn_call_run(QnCall *call, void (*function)(void), const QnArgument *arguments)
{
    for (uint32_t i = 0; i < call->signature->n_parameters; i++)
        store_argument(call, i, &arguments[i]);
    /* Every time, because libffi points the entries for large structs at its own short-lived copies. */
    for (unsigned i = 0; i < call->layout.n_values; i++)
        call->values[i] = call->frame + call->layout.value_offsets[i];
    ffi_call(&call->cif, function, NULL, call->values);
#if defined(__x86_64__)
    /* A long double result is left on the x87 stack, which would overflow within eight calls. */
    __asm__ volatile("emms");
#endif
}
