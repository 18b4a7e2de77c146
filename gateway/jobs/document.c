#include "jobs/document.h"

#include "array/array_json.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

enum { MAX_INLINE_ELEMENTS = 4096 };
G_STATIC_ASSERT(MAX_INLINE_ELEMENTS *QN_MAX_ELEMENT_BYTES <= QN_INLINE_BYTES);

const char *qn_job_id_format(int64_t id, char text[QN_JOB_ID_BYTES])
{
    g_snprintf(text, QN_JOB_ID_BYTES, "j%" PRIx64, (uint64_t)id);
    return text;
}

int64_t qn_job_id_parse(const char *text)
{
    guint64 id = 0;
    return text[0] == 'j' && g_ascii_string_to_unsigned(text + 1, 16, 1, INT64_MAX >> 3, &id, NULL)
               ? (int64_t)id
               : 0;
}

json_t *qn_json_text(QnBytes bytes)
{
    g_autofree char *valid = g_utf8_make_valid(bytes.data, (gssize)bytes.size);
    return json_string_nocheck(valid);
}

static json_t *optional_text(const char *text)
{
    return text ? qn_json_text((QnBytes){text, strlen(text)}) : json_null();
}

char *qn_json_dump(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(13));
    json_decref(value);
    return text;
}

json_t *qn_json_error(QnCode code, const char *detail, const char *pointer)
{
    return json_pack("{ss so so*}", "code", qn_code_name(code), "detail", optional_text(detail ? detail : ""),
                     "pointer", pointer ? optional_text(pointer) : NULL);
}

json_t *qn_json_placement(const QnPlacement *placement)
{
    if (!placement->node)
        return json_array();
    return json_pack("[{ss ss ss ss sb}]", "node", placement->node, "device", placement->device, "kind",
                     qn_kind_names[placement->kind], "backend", qn_backend_names[placement->backend],
                     "emulated", false);
}

static json_t *time_json(int64_t unix_us)
{
    if (!unix_us)
        return json_null();
    struct tm fields;
    char text[40];
    size_t length =
        strftime(text, sizeof text, "%FT%T", gmtime_r(&(time_t){unix_us / G_USEC_PER_SEC}, &fields));
    g_snprintf(text + length, sizeof text - length, ".%06dZ", (int)(unix_us % G_USEC_PER_SEC));
    return json_string_nocheck(text);
}

static json_t *ms_json(int64_t ns)
{
    return ns > 0 ? json_real((double)ns / 1e6) : json_integer(0);
}

typedef struct {
    uint32_t index;
    char *pointer;
} StepSearch;

static void match_step(const QnStep *step, const char *pointer, void *context)
{
    StepSearch *search = context;
    if (step->index == search->index)
        search->pointer = g_strdup(pointer);
}

static char *step_pointer(const QnJob *job, uint32_t index)
{
    StepSearch search = {index, NULL};
    qn_job_visit_steps(job, match_step, &search);
    return search.pointer;
}

static json_t *error_json(const QnRecord *record)
{
    const QnResult *result = &record->result;
    g_autofree char *step = result->step ? step_pointer(record->job, result->step - 1) : NULL;
    return qn_json_error(result->code, result->detail, result->pointer ? result->pointer : step);
}

static json_t *timing_json(const QnRecord *record, int64_t until_us)
{
    const QnCosts *costs = &record->result.costs;
    int64_t queued_until_us = record->state == QN_RUNNING ? record->started_us : until_us;
    return json_pack("{so so so so so so}", "queue_ms", ms_json(1000 * (queued_until_us - record->want.id)),
                     "compile_ms", ms_json(costs->compile_ns), "stage_in_ms", ms_json(costs->stage_in_ns),
                     "run_ms", ms_json(costs->run_ns), "stage_out_ms", ms_json(costs->stage_out_ns),
                     "total_ms", ms_json(1000 * (until_us - record->want.id)));
}

char *qn_document_summary(const QnRecord *record, QnState state, const char *waiting_for)
{
    char id[QN_JOB_ID_BYTES];
    const QnCosts *costs = &record->result.costs;
    int64_t finished_us = state >= QN_SUCCEEDED ? record->finished_us : 0;
    // clang-format off
    return qn_json_dump(json_pack("{ss so ss sI sI so so* so so so so so s{sI sI sI} sb}",
        "id", qn_job_id_format(record->want.id, id),
        "name", optional_text(record->job->name),
        "state", qn_state_names[state],
        "priority", (json_int_t)record->want.priority,
        "attempts", (json_int_t)record->attempts,
        "error", state == QN_FAILED ? error_json(record) : json_null(),
        "waiting_for", waiting_for ? optional_text(waiting_for) : NULL,
        "submitted_at", time_json(record->want.id),
        "started_at", time_json(record->started_us),
        "finished_at", time_json(finished_us),
        "placement", qn_json_placement(&record->placement),
        "timing", timing_json(record, finished_us ? finished_us : g_get_real_time()),
        "staged", "network_bytes", (json_int_t)record->network_bytes,
                  "to_device_bytes", (json_int_t)costs->to_device_bytes,
                  "from_device_bytes", (json_int_t)costs->from_device_bytes,
        "compile_cached", record->result.compile_cached));
    // clang-format on
}

/* Arrays are written as text, not through jansson. Their names are identifiers, and need no escaping. */
static void append_array_members(GString *out, int64_t id, const QnRecordArray *named)
{
    char id_text[QN_JOB_ID_BYTES];
    const QnArray *array = &named->array;
    g_autofree char *shape = qn_shape_format(&array->shape);
    g_string_append_printf(out, "\"dtype\":\"%s\",\"shape\":%s,\"url\":\"/jobs/%s/",
                           qn_dtypes[array->dtype].name, shape, qn_job_id_format(id, id_text));
    if (named->index == QN_FINAL_INDEX)
        g_string_append_printf(out, "outputs/%s.npy\"", named->name);
    else
        g_string_append_printf(out, "snapshots/%s/%" PRId64 ".npy\"", named->name, named->index);
    uint64_t count = qn_shape_count(&array->shape);
    if (count <= MAX_INLINE_ELEMENTS && !array->bytes.blob)
        qn_array_append_json(g_string_append(out, ",\"data\":"), array, 0, count, array->bytes.data);
}

typedef struct {
    const QnResult *result;
    json_t *list;
} StepList;

static void list_step(const QnStep *step, const char *pointer, void *context)
{
    const StepList *steps = context;
    if (step->kind >= QN_STEP_SWAP || step->index >= steps->result->n_steps)
        return;
    const QnStepTimes *times = &steps->result->steps[step->index];
    json_array_append_new(
        steps->list,
        json_pack("{ss sI so so so*}", "pointer", pointer, "runs", (json_int_t)times->runs, "run_ms",
                  ms_json(times->run_ns), "min_ms", ms_json(times->min_ns), "timed_runs",
                  times->untimed_runs ? json_integer(times->runs - times->untimed_runs) : NULL));
}

char *qn_document_details(const QnRecord *record, QnState state)
{
    GString *out = g_string_new("\"outputs\":{");
    const char *separator = "";
    for (guint i = 0; state == QN_SUCCEEDED && i < record->arrays->len; i++) {
        const QnRecordArray *array = record->arrays->pdata[i];
        if (array->index != QN_FINAL_INDEX)
            continue;
        g_string_append_printf(out, "%s\"%s\":{", separator, array->name);
        append_array_members(out, record->want.id, array);
        g_string_append_c(out, '}');
        separator = ",";
    }
    StepList steps = {&record->result, json_array()};
    qn_job_visit_steps(record->job, list_step, &steps);
    g_autofree char *steps_text = qn_json_dump(steps.list);
    g_autofree char *log = qn_json_dump(qn_json_text((QnBytes){record->log->str, record->log->len}));
    g_string_append_printf(out, "},\"steps\":%s,\"log\":%s", steps_text, log);
    return g_string_free(out, FALSE);
}

void qn_document_append(GString *out, const char *summary, const char *details)
{
    g_string_append(out, summary);
    if (details) {
        out->str[out->len - 1] = ',';
        g_string_append_c(g_string_append(out, details), '}');
    }
}

char *qn_document_state_event(const QnRecord *record, QnState state)
{
    return g_strdup_printf("{\"attempt\":%" PRId64 ",\"state\":\"%s\"}", record->attempts,
                           qn_state_names[state]);
}

char *qn_document_log_event(const QnRecord *record, QnBytes text)
{
    return qn_json_dump(
        json_pack("{sI so}", "attempt", (json_int_t)record->attempts, "text", qn_json_text(text)));
}

char *qn_document_progress_event(const QnRecord *record, const QnProgress *progress)
{
    g_autofree char *pointer = step_pointer(record->job, progress->step);
    return qn_json_dump(
        json_pack("{sI ss? sI so}", "attempt", (json_int_t)record->attempts, "pointer", pointer, "done",
                  (json_int_t)progress->done, "total",
                  progress->total > INT64_MAX ? json_null() : json_integer((json_int_t)progress->total)));
}

char *qn_document_output_event(const QnRecord *record, const QnRecordArray *array)
{
    GString *out = g_string_new(NULL);
    g_string_printf(out, "{\"attempt\":%" PRId64 ",\"name\":\"%s\",\"index\":%" PRId64 ",", record->attempts,
                    array->name, array->index);
    append_array_members(out, record->want.id, array);
    return g_string_free(g_string_append_c(out, '}'), FALSE);
}
