/* Which buffers a job's steps can change. */
#include "job/job.h"

/* Names that swaps join, directly or not, can each stand for any of their buffers: they form a group. */
typedef struct {
    uint16_t parents[QN_MAX_BUFFERS];
    bool is_written[QN_MAX_BUFFERS]; /* by name */
} Names;

static uint16_t group_of(Names *names, uint16_t slot)
{
    while (names->parents[slot] != slot)
        slot = names->parents[slot] = names->parents[names->parents[slot]];
    return slot;
}

static void note_args(Names *names, const QnArg *args, uint32_t count)
{
    for (const QnArg *arg = args; arg < args + count; arg++) {
        if (arg->kind == QN_ARG_BUFFER)
            names->is_written[arg->buffer] = true;
        else if (arg->kind == QN_ARG_STRUCT)
            note_args(names, arg->fields, arg->n_fields);
    }
}

static void note_blas(Names *names, const QnBlasStep *step)
{
    for (uint32_t i = 0; i < QN_MAX_OPERANDS; i++)
        names->is_written[step->buffers[i]] |= qn_routines[step->routine].operands[i].is_written;
}

static void note_steps(Names *names, const QnSteps *steps)
{
    for (uint32_t i = 0; i < steps->count; i++) {
        const QnStep *step = &steps->items[i];
        /* With no default, the compiler asks about each new kind of step. */
        switch (step->kind) {
        case QN_STEP_KERNEL:
            note_args(names, step->kernel.args, step->kernel.n_args);
            break;
        case QN_STEP_BLAS:
            note_blas(names, &step->blas);
            break;
        case QN_STEP_FILL:
            names->is_written[step->range.buffer] = true;
            break;
        case QN_STEP_COPY:
            names->is_written[step->range.to] = true;
            break;
        case QN_STEP_SYMBOL:
            names->is_written[step->symbol.buffer] |= step->symbol.is_read;
            break;
        case QN_STEP_SWAP: {
            uint16_t first = group_of(names, step->buffers.slots[0]);
            names->parents[first] = group_of(names, step->buffers.slots[1]);
            break;
        }
        case QN_STEP_FOR:
            note_steps(names, &step->loop.steps);
            break;
        case QN_STEP_LET:
        case QN_STEP_EMIT:
        case QN_N_STEP_KINDS:
            break;
        }
    }
}

bool qn_job_may_write(const QnJob *job, uint16_t slot)
{
    Names names = {0};
    for (uint32_t i = 0; i < job->n_buffers; i++)
        names.parents[i] = (uint16_t)i;
    note_steps(&names, &job->steps);
    for (uint32_t i = 0; i < job->n_buffers; i++)
        if (names.is_written[i] && group_of(&names, (uint16_t)i) == group_of(&names, slot))
            return true;
    return false;
}
