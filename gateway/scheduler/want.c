#include "scheduler/want.h"

#include "job/split.h"

#include <math.h>
#include <string.h>

static uint64_t hash_magnitude(uint64_t hash, QnNumber number)
{
    return qn_mix(hash, number.is_real ? 0 : 1 + ilogb(fabs(qn_number_real(number)) + 1));
}

static uint64_t hash_constant(uint64_t hash, const QnExpr *expr)
{
    return expr->n_nodes == 1 && expr->nodes->op == QN_OP_CONSTANT
               ? hash_magnitude(hash, expr->nodes->constant)
               : hash;
}

static uint64_t hash_kernel(uint64_t hash, const QnKernelStep *kernel)
{
    for (uint32_t i = 0; i < kernel->n_args; i++)
        hash = hash_constant(hash, &kernel->args[i].value.real);
    for (uint32_t i = 0; i < kernel->n_dims; i++)
        hash = hash_constant(hash, &kernel->size[i]);
    return qn_mix(hash, g_str_hash(kernel->name));
}

static uint64_t hash_steps(uint64_t hash, const QnSteps *steps)
{
    for (const QnStep *step = steps->items; step < steps->items + steps->count; step++) {
        hash = qn_mix(hash, step->kind + 1);
        if (step->kind == QN_STEP_KERNEL || step->kind == QN_STEP_HOST)
            hash = hash_kernel(hash, &step->kernel);
        else if (step->kind == QN_STEP_BLAS)
            hash = qn_mix(qn_mix(hash, step->blas.routine), step->blas.dtype);
        else if (step->kind == QN_STEP_FOR)
            hash = hash_steps(hash_constant(hash, &step->loop.to), &step->loop.steps);
    }
    return hash;
}

static uint64_t hash_program(const QnProgram *program)
{
    uint64_t hash = 0;
    if (program)
        memcpy(&hash, &program->digest, sizeof hash);
    return hash;
}

bool qn_want_uses(const QnWant *want, int64_t block)
{
    for (uint32_t i = 0; i < want->blocks.count; i++)
        if (want->blocks.items[i].block == block)
            return true;
    return false;
}

static void list_arrays(QnWant *want, const QnJob *job, QnArena *arena)
{
    want->upload_bytes = 0;
    want->blocks = (QnNeeds){0};
    for (uint32_t i = 0; i < job->n_buffers; i++) {
        const QnBuffer *buffer = &job->buffers[i];
        if (!qn_buffer_travels_apart(buffer) || qn_want_uses(want, buffer->block))
            continue;
        QnNeed need = {i, buffer->block, qn_array_size_bytes(&buffer->array)};
        if (buffer->source != QN_SOURCE_BLOCK) {
            want->upload_bytes += need.size_bytes;
            continue;
        }
        if (!want->blocks.items)
            want->blocks.items = qn_arena_array(arena, QnNeed, job->n_buffers - i);
        want->blocks.items[want->blocks.count++] = need;
    }
}

/* Jobs are alike if they run the same kernels with sizes and integers that are within a factor of two. With
 * exact numbers, a sweep over a seed would teach nothing. */
void qn_want_describe(QnWant *want, const QnJob *job, QnArena *arena)
{
    want->priority = job->priority;
    want->demand = qn_demand_of(job);
    want->program = hash_program(job->program) ^ hash_program(job->host_program);
    want->units = MAX(job->split ? job->split->rows : want->demand.total_bytes, 1);
    want->work = qn_mix(hash_steps(want->program, &job->steps), g_bit_storage(want->demand.total_bytes));
    for (uint32_t i = 0; i < job->n_variables; i++)
        want->work = hash_magnitude(want->work, job->variables[i].value);
    list_arrays(want, job, arena);
    if (job->split) {
        want->work = qn_mix(want->work, g_bit_storage(want->units));
        want->demand = qn_demand_of(qn_job_least_part(job, arena));
    }
}

void qn_want_describe_part(QnWant *want, const QnWant *whole, const QnJob *part, uint64_t rows,
                           QnArena *arena)
{
    *want = (QnWant){whole->id,   whole->priority, qn_demand_of(part), whole->program,
                     whole->work, MAX(rows, 1),    .part = want->part, .whole_units = whole->units};
    list_arrays(want, part, arena);
}
