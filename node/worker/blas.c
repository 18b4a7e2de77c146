#include "blas.h"

#include "blas/library.h"
#include "buffers.h"
#include "job/resolve.h"
#include "stopwatch.h"

#include <inttypes.h>

/* Libraries choose other kernels for sizes that their tiles divide. */
enum { TILE = 64 };

/* A worker has one backend, so these serve all its jobs. */
static const QnBlasLibrary *library;
static GHashTable *rehearsed;

static bool load_library(QnRun *run, GError **error)
{
    int64_t started_ns = qn_now_ns();
    library = qn_blas_library_load(run->worker->backend_id, error);
    run->result.costs.compile_ns += qn_now_ns() - started_ns;
    return library;
}

static bool check_limit(const char *key, const char *verb, int64_t value, int64_t limit, GError **error)
{
    return value <= limit ||
           qn_fail(error, QN_UNSUPPORTED,
                   "%s %s %" PRId64 ", and %s counts only to %" PRId64
                   "; do it in parts, or on the cuda backend",
                   key, verb, value, library->name, limit) ||
           qn_fail_at(error, "/args/%s", key);
}

static bool check_limits(const QnBlasCall *call, GError **error)
{
    for (QnBlasSize size = 0; size < QN_N_BLAS_SIZES; size++)
        if (!check_limit(qn_blas_size_keys[size], "is", call->sizes[size], library->max_size, error))
            return false;
    for (uint32_t i = 0; i < call->n_operands; i++) {
        const QnRoleInfo *role = &qn_roles[call->routine->operands[i].role];
        const char *pitch_key = role->placings[QN_BLAS_PITCH];
        if ((pitch_key && !check_limit(pitch_key, "is", call->operands[i].pitch, library->max_size, error)) ||
            !check_limit(role->key, "reaches element", (int64_t)qn_blas_call_reach(call, i),
                         library->max_reach, error))
            return false;
    }
    return true;
}

/* Makes the call with zeros in place of its first operands, and waits. With a step it is timed as that. */
static bool call_on_zeros(QnRun *run, const QnStep *step, QnBlasCall *call, uint32_t n_replaced,
                          GError **error)
{
    const QnWorker *worker = run->worker;
    const QnBackend *backend = worker->backend;
    QnMemory *memories[QN_MAX_OPERANDS] = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < n_replaced; i++) {
        uint64_t size_bytes = qn_blas_call_tighten(call, i) * qn_dtypes[call->operands[i].dtype].size_bytes;
        ok = (memories[i] = backend->memory_new(worker->device, size_bytes, error)) &&
             backend->queue_fill(worker->queue, (QnPlace){memories[i], 0}, size_bytes, (QnBytes){"", 1}, NULL,
                                 error);
        call->operands[i].memory = ok ? backend->memory_handle(memories[i]) : NULL;
    }
    ok = ok &&
         backend->queue_native(worker->queue, library->run, call,
                               step ? qn_stopwatch_start(run->stopwatch, step) : NULL, error) &&
         (!step || qn_stopwatch_queued(run->stopwatch, error));
    ok &= backend->queue_finish(worker->queue, ok ? error : NULL);
    for (uint32_t i = 0; i < n_replaced; i++)
        g_clear_pointer(&memories[i], backend->memory_free);
    return ok;
}

static void *variant_of(const QnBlasCall *call)
{
    size_t variant = (call->routine - qn_routines) * QN_N_DTYPES + call->dtype;
    for (QnBlasChoice choice = 0; choice < QN_N_BLAS_CHOICES; choice++)
        variant = variant * QN_MAX_BLAS_VALUES + call->choices[choice];
    return GSIZE_TO_POINTER(variant * 4 + (call->sizes[QN_BLAS_BATCH] > 1 ? 2 : 0) +
                            qn_blas_call_reads_result(call));
}

/* A small call comes before the first of each variant, so that what the library spends on setting up and on
 * generating code counts as compile time. */
static bool rehearse(QnRun *run, const QnBlasCall *call, GError **error)
{
    if (!rehearsed)
        rehearsed = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_add(rehearsed, variant_of(call)))
        return true;
    QnBlasCall small = *call;
    for (QnBlasSize size = 0; size < QN_N_BLAS_SIZES; size++)
        small.sizes[size] = MIN(call->sizes[size], TILE + (call->sizes[size] % TILE != 0));
    small.sizes[QN_BLAS_BATCH] = MIN(call->sizes[QN_BLAS_BATCH], 2);
    if (!qn_stopwatch_settle(run->stopwatch, error))
        return false;
    int64_t started_ns = qn_now_ns();
    bool ok = call_on_zeros(run, NULL, &small, small.n_operands, error);
    run->result.costs.compile_ns += qn_now_ns() - started_ns;
    return ok;
}

/* A sum of no terms is 0, and beta must still scale the result. Libraries differ on that or refuse it, so
 * they are given one term, of zeros. Returns whether this is such a call. */
static bool pad_empty_sum(QnBlasCall *call)
{
    bool is_empty = false;
    for (uint32_t i = 0; i < call->n_operands; i++)
        is_empty |= qn_blas_call_reach(call, i) == 0;
    if (!is_empty)
        return false;
    for (QnBlasSize size = QN_BLAS_M; size <= QN_BLAS_K; size++)
        call->sizes[size] = MAX(call->sizes[size], qn_routine_takes_size(call->routine, size));
    call->sizes[QN_BLAS_KL] = call->sizes[QN_BLAS_KU] = 0;
    call->alpha = (QnFactor){.doubles = {0, 0}};
    for (uint32_t i = 0; i + 1 < call->n_operands; i++)
        qn_blas_call_tighten(call, i);
    return true;
}

/* The elements of a result are all distinct, so it is enough to count them. */
static bool overwrites_buffer(const QnBlasCall *call, const QnArray *array)
{
    const QnOperand *result = &call->operands[call->n_operands - 1];
    return qn_blas_call_result_form(call) == QN_FORM_MATRIX && !qn_blas_call_reads_result(call) &&
           (uint64_t)(call->sizes[QN_BLAS_BATCH] * result->lines * result->width) ==
               qn_shape_count(&array->shape);
}

bool qn_blas_run(QnRun *run, const QnStep *step, GError **error)
{
    const QnWorker *worker = run->worker;
    QnBlasCall call;
    if (!qn_resolve_blas(&step->blas, &run->scope, &call, error))
        return false;
    if (qn_blas_call_reach(&call, call.n_operands - 1) == 0)
        return true;
    uint32_t n_zeros = pad_empty_sum(&call) ? call.n_operands - 1 : 0;
    if (!(library || load_library(run, error)) || !check_limits(&call, error) ||
        (library->is_lazy && !rehearse(run, &call, error)))
        return false;

    uint16_t result = step->blas.buffers[call.n_operands - 1];
    if (overwrites_buffer(&call, run->scope.arrays[result]))
        qn_buffers_note_overwrite(run->buffers, result);
    for (uint32_t i = n_zeros; i < call.n_operands; i++) {
        QnMemory *memory;
        bool is_written = qn_routines[step->blas.routine].operands[i].is_written;
        if (!qn_buffers_on(run->buffers, QN_SIDE_DEVICE, step->blas.buffers[i], is_written, &memory, error))
            return false;
        call.operands[i].memory = worker->backend->memory_handle(memory);
    }
    if (n_zeros)
        return call_on_zeros(run, step, &call, n_zeros, error);
    return worker->backend->queue_native(worker->queue, library->run, &call,
                                         qn_stopwatch_start(run->stopwatch, step), error) &&
           qn_stopwatch_queued(run->stopwatch, error);
}
