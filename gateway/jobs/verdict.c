#include "jobs/verdict.h"

#include "array/array_json.h"
#include "jobs/document.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    const char *name;
    QnArray ours, theirs;
    QnTolerance tolerance;
    QnComparison comparison;
} Pair;

struct QnVerdict {
    QnArena *arena;
    uint32_t n_pairs;
    Pair *pairs;
    GError *error; /* why they could not be compared */
    atomic_bool is_abandoned;
};

/* By a descriptor of its own, since the record's file is being synced on another thread, and may be removed.
 */
static QnArray hold(QnVerdict *verdict, QnArray array)
{
    if (!array.bytes.blob) {
        array.bytes = qn_extent_hold(array.bytes, verdict->arena);
        return array;
    }
    array.bytes.blob = qn_arena_own(verdict->arena, qn_blob_from_path(qn_blob_path(array.bytes.blob)),
                                    (GDestroyNotify)qn_blob_unref);
    qn_blob_fd(array.bytes.blob, NULL);
    return array;
}

static const QnRecordArray *find_result(const QnRecord *record, const char *name)
{
    for (guint i = 0; i < record->arrays->len; i++) {
        const QnRecordArray *array = record->arrays->pdata[i];
        if (array->index == QN_FINAL_INDEX && g_str_equal(array->name, name))
            return array;
    }
    return NULL;
}

QnVerdict *qn_verdict_new(const QnRecord *record, const QnRecord *reference)
{
    QnArena *arena = qn_arena_new();
    QnVerdict *verdict = qn_arena_array(arena, QnVerdict, 1);
    *verdict = (QnVerdict){.arena = arena, .pairs = qn_arena_array(arena, Pair, reference->arrays->len)};
    if (reference->end_state == QN_FAILED)
        qn_fail(&verdict->error, reference->result.code, "its reference failed: %s",
                reference->result.detail);
    int64_t n_runs = 1;
    for (uint32_t i = 0; i < reference->result.n_steps; i++)
        n_runs = MAX(n_runs, reference->result.steps[i].runs);
    for (guint i = 0; i < reference->arrays->len; i++) {
        const QnRecordArray *theirs = reference->arrays->pdata[i], *ours = find_result(record, theirs->name);
        if (ours)
            verdict->pairs[verdict->n_pairs++] =
                (Pair){ours->name, hold(verdict, ours->array), hold(verdict, theirs->array),
                       .tolerance = qn_job_tolerance(record->job, &ours->array, n_runs)};
    }
    return verdict;
}

void qn_verdict_free(QnVerdict *verdict)
{
    g_clear_error(&verdict->error);
    qn_arena_free(verdict->arena);
}

void qn_verdict_compare(QnVerdict *verdict)
{
    for (Pair *pair = verdict->pairs; pair < verdict->pairs + verdict->n_pairs && !verdict->error; pair++) {
        if (qn_shape_equal(&pair->ours.shape, &pair->theirs.shape))
            qn_array_compare(&pair->ours, &pair->theirs, pair->tolerance, &verdict->is_abandoned,
                             &pair->comparison, &verdict->error);
        else
            qn_fail(&verdict->error, QN_VERIFY_FAILED, "\"%s\" ends with another shape in the reference",
                    pair->name);
    }
}

void qn_verdict_abandon(QnVerdict *verdict)
{
    verdict->is_abandoned = true;
}

static const char *format_element(const QnArray *array, uint64_t index, QnArena *arena)
{
    char element[QN_MAX_ELEMENT_BYTES] = {0};
    size_t size = qn_dtypes[array->dtype].size_bytes;
    g_autoptr(GString) text = g_string_new("");
    qn_extent_read(&array->bytes, index * size, element, size, NULL);
    qn_array_append_json(text, &(QnArray){.dtype = array->dtype}, 0, 1, element);
    return qn_arena_text(arena, text->str);
}

static bool check_pair(const Pair *pair, QnArena *arena, GError **error)
{
    uint64_t at = pair->comparison.first_mismatch;
    return pair->comparison.n_mismatches == 0 ||
           qn_fail(error, QN_VERIFY_FAILED,
                   "\"%s\" differs from the reference in %" PRIu64 " of %" PRIu64 " elements; %s[%" PRIu64
                   "] is %s, and %s there",
                   pair->name, pair->comparison.n_mismatches, qn_shape_count(&pair->ours.shape), pair->name,
                   at, format_element(&pair->ours, at, arena), format_element(&pair->theirs, at, arena));
}

static json_t *size_json(double size)
{
    return isinf(size) ? json_string("Infinity") : json_real(size);
}

static json_t *pair_json(const Pair *pair)
{
    const QnComparison *found = &pair->comparison;
    // clang-format off
    return json_pack("{sI so so so sf}",
        "mismatches", (json_int_t)found->n_mismatches,
        "first_mismatch", found->n_mismatches ? json_integer((json_int_t)found->first_mismatch) : json_null(),
        "max_abs_error", size_json(found->max_abs_error),
        "max_rel_error", size_json(found->max_rel_error),
        "rtol", qn_dtype_is_float(pair->ours.dtype) ? pair->tolerance.rtol : 0);
    // clang-format on
}

/* Two CPUs run the same code the same way. A reference has CBLAS where the job had CLBlast. */
static bool is_independent(const QnRecord *record, const QnRecord *reference)
{
    if (record->n_parts > 1)
        return true;
    const QnPlacement *ours = record->n_parts ? &record->part_states->placement : &record->placement,
                      *theirs = &reference->placement;
    if (ours->kind == QN_KIND_CPU && theirs->kind == QN_KIND_CPU)
        return ours->backend == QN_BACKEND_OPENCL && record->job->blas_dtypes;
    return ours->kind != theirs->kind || ours->backend != theirs->backend ||
           (ours->backend != QN_BACKEND_OFFLOAD && g_strcmp0(ours->device, theirs->device));
}

void qn_verdict_apply(const QnVerdict *verdict, QnRecord *record, const QnRecord *reference)
{
    g_autoptr(GError) error = verdict->error ? g_error_copy(verdict->error) : NULL;
    json_t *outputs = json_object();
    for (const Pair *pair = verdict->pairs; pair < verdict->pairs + verdict->n_pairs && !verdict->error;
         pair++) {
        json_object_set_new(outputs, pair->name, pair_json(pair));
        check_pair(pair, verdict->arena, error ? NULL : &error);
    }
    if (error)
        qn_fail_at(&error, "/verify");
    g_autofree char *text =
        qn_document_verify(&reference->placement, !error, is_independent(record, reference), outputs);
    if (reference->end_state == QN_FAILED && reference->log->len > 0) {
        static const char heading[] = "\n[the log of the reference, which failed]\n";
        qn_record_listen_to(record, QN_NO_PART);
        qn_record_log(record, (QnBytes){heading, sizeof heading - 1});
        qn_record_log(record, (QnBytes){reference->log->str, reference->log->len});
    }
    qn_trace_adopt(record, reference);
    qn_record_judge(record, text, error);
}
