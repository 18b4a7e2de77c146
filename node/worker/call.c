#include "call.h"

#include "buffers.h"
#include "job/resolve.h"
#include "processor.h"
#include "signature.h"
#include "stopwatch.h"
#include "untyped.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const QnArg *arg;
    const QnParameter *parameter;
    uint8_t *bytes;  /* what is passed, unless that is a place or local memory */
    GArray *members; /* of a struct */
    bool is_settled; /* a constant, which is converted once */
} Binding;

struct QnCall {
    QnRun *run;
    const QnStep *step;
    QnSide side;
    const QnProcessor *processor;
    QnKernel *kernel;
    Binding *bindings;
    QnArgument *arguments;
    QnLaunch launch;
    int32_t n_tasks[3]; /* an entry point's last arguments */
    bool is_empty, is_grid_settled;
};

static bool bind_place(const QnCall *call, const QnArg *arg, bool is_const, QnPlace *place, GError **error)
{
    QnRun *run = call->run;
    *place = (QnPlace){0};
    return arg->kind == QN_ARG_NULL ||
           (qn_resolve_offset(arg, &run->scope, &place->offset_bytes, error) &&
            qn_buffers_on(run->buffers, call->side, arg->buffer, !is_const, &place->memory, error));
}

/* A pointer inside a struct counts as written. */
static bool bind_member(const QnCall *call, const Binding *binding, const QnMember *member, GError **error)
{
    const QnArg *arg = member->arg;
    uint8_t *to = binding->bytes + member->offset_bytes;
    if (arg->kind == QN_ARG_NUMBER)
        return qn_resolve_value(&arg->value, arg->dtype, &call->run->scope, to, error);
    QnPlace place;
    uint64_t address = 0;
    if (!bind_place(call, arg, false, &place, error) ||
        (place.memory && !call->processor->backend->memory_address(place.memory, &address, error)))
        return false;
    address += place.offset_bytes;
    memcpy(to, &address, sizeof address);
    return true;
}

static bool bind_number(const Binding *binding, const QnScope *scope, GError **error)
{
    QnDtype dtype = binding->arg->dtype ? binding->arg->dtype : binding->parameter->dtype;
    return qn_resolve_value(&binding->arg->value, dtype, scope, binding->bytes, error);
}

static bool bind_value_of(QnRun *run, const Binding *binding, GError **error)
{
    const QnParameter *parameter = binding->parameter;
    uint64_t size_bytes = qn_array_size_bytes(run->scope.arrays[binding->arg->buffer]);
    /* Padding at the end, such as the fourth lane of a float3, need not be given. */
    const QnField *last = parameter->n_fields ? &parameter->fields[parameter->n_fields - 1] : NULL;
    bool ends_with_fields =
        last && last->dtype && size_bytes == last->offset_bytes + qn_dtypes[last->dtype].size_bytes;
    if (size_bytes != parameter->size_bytes && !(ends_with_fields && size_bytes < parameter->size_bytes))
        return qn_fail(error, QN_BAD_ARGUMENT, "it has %u bytes, and the buffer \"%s\" has %" PRIu64,
                       parameter->size_bytes, run->job->buffers[binding->arg->buffer].name, size_bytes);
    return qn_buffers_read(run->buffers, binding->arg->buffer, 0, binding->bytes, size_bytes, error);
}

static bool bind(const QnCall *call, const Binding *binding, QnArgument *argument, GError **error)
{
    QnRun *run = call->run;
    const QnArg *arg = binding->arg;
    switch (arg->kind) {
    case QN_ARG_NUMBER:
        return bind_number(binding, &run->scope, error);
    case QN_ARG_LOCAL:
        return qn_expr_eval_size(&arg->value.real, &run->scope, &argument->size_bytes, error);
    case QN_ARG_VALUE_OF:
        return bind_value_of(run, binding, error);
    case QN_ARG_STRUCT:
        for (guint i = 0; i < binding->members->len; i++)
            if (!bind_member(call, binding, &g_array_index(binding->members, QnMember, i), error))
                return false;
        return true;
    default:
        return bind_place(call, arg, binding->parameter->is_const, &argument->place, error);
    }
}

static bool blame(const QnCall *call, uint32_t i, GError **error)
{
    const QnParameter *parameter = call->bindings[i].parameter;
    if (qn_error_code(*error) == QN_KERNEL_FAULT || qn_error_code(*error) == QN_OUT_OF_MEMORY)
        return false;
    g_prefix_error(error, "parameter \"%s\" (%s) of %s: ", parameter->name, parameter->type,
                   call->step->kernel.name);
    return qn_fail_at(error, "/args/%u", i);
}

static bool is_constant(const QnExpr *expr)
{
    return expr->n_nodes == 0 || (expr->n_nodes == 1 && expr->nodes->op == QN_OP_CONSTANT);
}

static bool prepare(const QnCall *call, Binding *binding, QnArgument *argument, GError **error)
{
    QnRun *run = call->run;
    const QnArg *arg = binding->arg;
    if (!qn_parameter_accepts(binding->parameter, arg, run->job, error))
        return false;
    if (arg->kind == QN_ARG_STRUCT) {
        binding->members = qn_arena_own(run->arena, g_array_new(FALSE, FALSE, sizeof(QnMember)),
                                        (GDestroyNotify)g_array_unref);
        argument->size_bytes = qn_struct_layout(arg, binding->members);
    } else if (arg->kind == QN_ARG_NUMBER || arg->kind == QN_ARG_VALUE_OF) {
        argument->size_bytes = binding->parameter->size_bytes;
    }
    if (argument->size_bytes)
        argument->bytes = binding->bytes =
            qn_arena_alloc(run->arena, MAX(argument->size_bytes, QN_MAX_ELEMENT_BYTES));
    binding->is_settled =
        arg->kind == QN_ARG_NUMBER && is_constant(&arg->value.real) && is_constant(&arg->value.imaginary);
    return !binding->is_settled || bind(call, binding, argument, error);
}

static bool prepare_all(QnCall *call, const QnSignature *signature, GError **error)
{
    const QnKernelStep *step = &call->step->kernel;
    call->bindings = qn_arena_array(call->run->arena, Binding, step->n_args);
    call->arguments = qn_arena_array(call->run->arena, QnArgument, signature->n_parameters);
    for (uint32_t i = 0; i < step->n_args; i++) {
        call->bindings[i] = (Binding){.arg = &step->args[i], .parameter = &signature->parameters[i]};
        if (!prepare(call, &call->bindings[i], &call->arguments[i], error))
            return blame(call, i, error);
    }
    for (uint32_t i = step->n_args; i < signature->n_parameters; i++)
        call->arguments[i] =
            (QnArgument){.bytes = &call->n_tasks[i - step->n_args], .size_bytes = sizeof(int32_t)};
    return true;
}

QnCall *qn_call_new(QnRun *run, const QnStep *step, GError **error)
{
    QnSide side = step->kind == QN_STEP_HOST ? QN_SIDE_HOST : QN_SIDE_DEVICE;
    const QnLoaded *program = &run->programs[side];
    const QnSignature *signature = qn_signature_find(program->artifact, step, error);
    if (!signature)
        return NULL;
    if (program->artifact->is_untyped)
        signature = qn_untyped_signature(run, &step->kernel);
    QnCall *call = qn_arena_array(run->arena, QnCall, 1);
    *call = (QnCall){.run = run, .step = step, .side = side, .processor = program->processor};
    if (!prepare_all(call, signature, error))
        return NULL;
    qn_processor_enter(call->processor);
    call->kernel = call->processor->backend->module_kernel(program->module, signature, error);
    qn_processor_leave(call->processor);
    return call->kernel ? call : NULL;
}

/* Entry points take each size as an int, and tasks are numbered with one. */
static bool count_tasks(const QnLaunch *launch, int32_t n_tasks[3], GError **error)
{
    uint64_t total = 1;
    for (uint32_t i = 0; i < 3; i++) {
        uint64_t size = i < launch->n_dims ? launch->global[i] : 1;
        if (!g_uint64_checked_mul(&total, total, size) || total > INT32_MAX)
            return qn_fail(error, QN_BAD_LAUNCH, "a grid may have %d tasks at most", INT32_MAX) ||
                   qn_fail_at(error, "/grid");
        n_tasks[i] = (int32_t)size;
    }
    return true;
}

bool qn_call_foresee(const QnCall *call, const QnLaunch *launch, const QnScope *scope, GError **error)
{
    if (!qn_check_groups(&call->step->kernel, launch, error) ||
        (call->step->kernel.has_tasks && !count_tasks(launch, (int32_t[3]){0}, error)))
        return false;
    for (uint32_t i = 0; i < call->step->kernel.n_args; i++) {
        const Binding *binding = &call->bindings[i];
        if (binding->arg->kind != QN_ARG_NUMBER || bind_number(binding, scope, error))
            continue;
        if (qn_error_code(*error) != QN_UNAVAILABLE)
            return blame(call, i, error);
        g_clear_error(error);
    }
    return true;
}

static bool has_constant_grid(const QnKernelStep *step)
{
    for (uint32_t i = 0; i < step->n_dims; i++)
        if (!is_constant(&step->size[i]) || !is_constant(&step->group[i]) || !is_constant(&step->offset[i]))
            return false;
    return is_constant(&step->shared_bytes);
}

static bool resolve_grid(QnCall *call, GError **error)
{
    const QnKernelStep *step = &call->step->kernel;
    if (!qn_resolve_grid(step, &call->run->scope, &call->launch, &call->is_empty, error)) {
        if (qn_error_code(*error) == QN_BAD_ARGUMENT)
            (*error)->code = QN_BAD_LAUNCH;
        return false;
    }
    call->launch.arguments = call->arguments;
    call->is_grid_settled = has_constant_grid(step);
    if (call->is_empty)
        return true;
    if (!step->has_tasks)
        return qn_check_groups(step, &call->launch, error);
    bool ok = count_tasks(&call->launch, call->n_tasks, error);
    call->launch.n_dims = 0;
    return ok;
}

bool qn_call_launch(QnCall *call, GError **error)
{
    QnRun *run = call->run;
    const QnProcessor *processor = call->processor;
    const QnKernelStep *step = &call->step->kernel;
    if (call->side == QN_SIDE_HOST && !qn_stopwatch_settle(run->stopwatch, error))
        return false;
    if (!call->is_grid_settled && !resolve_grid(call, error))
        return false;
    if (call->is_empty)
        return true;
    for (uint32_t i = 0; i < step->n_args; i++)
        if (!call->bindings[i].is_settled && !bind(call, &call->bindings[i], &call->arguments[i], error))
            return blame(call, i, error);

    qn_processor_enter(processor);
    bool ok = processor->backend->queue_launch(processor->queue, call->kernel, &call->launch,
                                               qn_stopwatch_start(run->stopwatch, call->step), error);
    qn_processor_leave(processor);
    return ok && qn_stopwatch_queued(run->stopwatch, error) &&
           (call->side != QN_SIDE_HOST || qn_stopwatch_settle(run->stopwatch, error));
}
