#include "scheduler/want.h"

#include <string.h>

static uint64_t hash_steps(uint64_t hash, const QnSteps *steps)
{
    for (const QnStep *step = steps->items; step < steps->items + steps->count; step++) {
        hash = qn_mix(hash, step->kind + 1);
        if (step->kind == QN_STEP_KERNEL)
            hash = qn_mix(hash, g_str_hash(step->kernel.name));
        else if (step->kind == QN_STEP_BLAS)
            hash = qn_mix(qn_mix(hash, step->blas.routine), step->blas.dtype);
        else if (step->kind == QN_STEP_FOR)
            hash = hash_steps(hash, &step->loop.steps);
    }
    return hash;
}

bool qn_want_uses(const QnWant *want, int64_t block)
{
    for (uint32_t i = 0; i < want->blocks.count; i++)
        if (want->blocks.items[i].block == block)
            return true;
    return false;
}

/* Jobs are alike if they run the same kernels on arrays within a factor of two. Their numbers are left out,
 * or a sweep over a seed would teach nothing. */
void qn_want_describe(QnWant *want, const QnJob *job, const QnDigest *program, QnArena *arena)
{
    want->priority = job->priority;
    want->demand = qn_demand_of(job);
    memcpy(&want->program, program, sizeof want->program);
    want->units = MAX(want->demand.total_bytes, 1);
    want->work = qn_mix(hash_steps(want->program, &job->steps), g_bit_storage(want->units));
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
