#include "job/verify.h"

#include "job/parser.h"
#include "job/split.h"

#include <math.h>

enum { MIN_TERMS = 256 };

static bool read_tolerance(const json_t *json, const char *key, double *tolerance, GError **error)
{
    const json_t *value = qn_member(json, key);
    *tolerance = value ? json_number_value(value) : -1;
    return !value || (json_is_number(value) && *tolerance >= 0) ||
           qn_invalid(error, "expected a number of at least 0") || qn_fail_at_key(error, key);
}

static bool parse(QnParser *parser, const json_t *json, QnVerify *verify, GError **error)
{
    if (!json_is_true(json) && !qn_expect_keys(json, "true, or an object such as {\"rtol\": 1e-4}",
                                               QN_WORDS("rtol", "atol", "device"), error))
        return false;
    const json_t *device = qn_member(json, "device");
    if (!qn_selector_parse(device, parser->arena, &verify->selector, error))
        return qn_fail_at(error, "/device");
    if (!device)
        verify->selector.kind = QN_KIND_CPU;
    return read_tolerance(json, "rtol", &verify->tolerance.rtol, error) &&
           read_tolerance(json, "atol", &verify->tolerance.atol, error) &&
           (parser->job->outputs.count + parser->job->saves.count > 0 ||
            qn_invalid(error, "there is nothing to verify: the job has no \"outputs\" or \"save\""));
}

bool qn_parse_verify(QnParser *parser, const json_t *json, GError **error)
{
    const json_t *member = qn_member(json, "verify");
    if (!member || json_is_false(member))
        return true;
    QnVerify *verify = qn_arena_array(parser->arena, QnVerify, 1);
    parser->job->verify = verify;
    return parse(parser, member, verify, error) || qn_fail_at(error, "/verify");
}

const QnJob *qn_job_reference(const QnJob *job, QnArena *arena)
{
    QnJob *reference = qn_job_unsplit(job, arena);
    reference->is_reference = true;
    reference->selector = job->verify->selector;
    reference->verify = NULL;
    reference->saves = (QnSlots){0};
    reference->outputs = (QnSlots){0, qn_arena_array(arena, uint16_t, job->outputs.count + job->saves.count)};
    for (uint32_t slot = 0; slot < job->n_buffers; slot++)
        if (qn_slots_contain(&job->outputs, slot) || qn_slots_contain(&job->saves, slot))
            reference->outputs.slots[reference->outputs.count++] = (uint16_t)slot;
    return reference;
}

/* What a kernel sums cannot be seen, so it is guessed from the buffers: a dimension of a matrix, the side of
 * one that is flat, or all that is reduced to each element of the result. */
QnTolerance qn_job_tolerance(const QnJob *job, const QnArray *result, int64_t n_runs)
{
    QnTolerance tolerance = job->verify->tolerance;
    if (tolerance.rtol >= 0)
        return tolerance;
    double n_terms = MIN_TERMS, n_results = (double)MAX(1, qn_shape_count(&result->shape));
    QnDtype working = QN_FLOAT64;
    for (const QnBuffer *buffer = job->buffers; buffer < job->buffers + job->n_buffers; buffer++) {
        if (!buffer->is_used)
            continue;
        const QnShape *shape = &buffer->array.shape;
        double count = (double)qn_shape_count(shape);
        n_terms = fmax(n_terms, fmax(sqrt(count), count / n_results));
        for (uint32_t i = 0; shape->n_dims > 1 && i < shape->n_dims; i++)
            n_terms = fmax(n_terms, (double)shape->dims[i]);
        if (qn_dtype_is_float(buffer->array.dtype) && qn_dtypes[buffer->array.dtype].real != QN_FLOAT64)
            working = QN_FLOAT32;
    }
    tolerance.rtol = qn_rounding_bound(result->dtype, working, n_terms * (double)MAX(1, n_runs));
    return tolerance;
}
