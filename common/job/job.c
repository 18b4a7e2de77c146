#include "job/job.h"

QnScope qn_job_scope(const QnJob *job, QnArena *arena)
{
    QnScope scope = {
        .variables = qn_arena_copy(arena, job->variables, job->n_variables * sizeof(QnVariable)),
        .arrays = qn_arena_array(arena, const QnArray *, job->n_buffers),
    };
    for (uint32_t i = 0; i < job->n_buffers; i++)
        scope.arrays[i] = &job->buffers[i].array;
    return scope;
}

static void visit_steps(const QnSteps *steps, GString *pointer, QnStepVisitor visit, void *context)
{
    size_t outer_length = pointer->len;
    for (uint32_t i = 0; i < steps->count; i++) {
        g_string_append_printf(g_string_truncate(pointer, outer_length), "/steps/%u", i);
        visit(&steps->items[i], pointer->str, context);
        if (steps->items[i].kind == QN_STEP_FOR)
            visit_steps(&steps->items[i].loop.steps, pointer, visit, context);
    }
}

void qn_job_visit_steps(const QnJob *job, QnStepVisitor visit, void *context)
{
    g_autoptr(GString) pointer = g_string_new("");
    visit_steps(&job->steps, pointer, visit, context);
}

static char *format_size(uint64_t size_bytes)
{
    return g_format_size_full(size_bytes, G_FORMAT_SIZE_IEC_UNITS | G_FORMAT_SIZE_LONG_FORMAT);
}

bool qn_job_fits(const QnJob *job, uint64_t memory_bytes, uint64_t max_buffer_bytes, GError **error)
{
    uint64_t total_bytes = 0;
    for (uint32_t i = 0; i < job->n_buffers && total_bytes <= QN_MAX_ARRAY_BYTES; i++) {
        uint64_t size_bytes = qn_array_size_bytes(&job->buffers[i].array);
        total_bytes += size_bytes;
        if (size_bytes > max_buffer_bytes) {
            g_autofree char *needed = format_size(size_bytes), *limit = format_size(max_buffer_bytes);
            qn_fail(error, QN_OUT_OF_MEMORY, "the buffer \"%s\" needs %s, and the device's largest is %s",
                    job->buffers[i].name, needed, limit);
            return qn_fail_at(error, "/buffers/%s", job->buffers[i].name);
        }
    }
    if (total_bytes <= memory_bytes)
        return true;
    g_autofree char *needed = format_size(total_bytes), *limit = format_size(memory_bytes);
    qn_fail(error, QN_OUT_OF_MEMORY, "the buffers need %s together, and the device has %s", needed, limit);
    return qn_fail_at(error, "/buffers");
}
