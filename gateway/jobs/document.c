#include "jobs/document.h"

#include "array/array_json.h"

#include <inttypes.h>
#include <string.h>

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

/* The names of nodes are host names or our own, and so need no escaping. */
static void put_place_members(GString *out, const QnPlacement *placement)
{
    qn_json_put_word(out, "\"node\":", placement->node);
    qn_json_put_word(out, ",\"device\":", placement->device);
    qn_json_put_word(out, ",\"kind\":", qn_kind_names[placement->kind]);
    qn_json_put_word(out, ",\"backend\":", qn_backend_names[placement->backend]);
    g_string_append(out, placement->is_emulated ? ",\"emulated\":true" : ",\"emulated\":false");
}

static void put_place(GString *out, const char *before, const QnPlacement *placement)
{
    put_place_members(g_string_append_c(g_string_append(out, before), '{'), placement);
    g_string_append_c(out, '}');
}

static void put_part_members(GString *out, const QnRecord *record, uint32_t index)
{
    const QnPartState *part = &record->part_states[index];
    put_place_members(out, &part->placement);
    qn_json_put_integer(out, ",\"part\":", index);
    qn_json_put_integer(out, ",\"first\":", (int64_t)part->rows.first);
    qn_json_put_integer(out, ",\"rows\":", (int64_t)part->rows.count);
}

/* A job's summary is written again at each change, so until its end that lists only the parts on devices. */
static void put_placement(GString *out, const char *before, const QnRecord *record)
{
    g_string_append_c(g_string_append(out, before), '[');
    if (record->placement.node)
        put_place(out, "", &record->placement);
    for (uint32_t i = 0; i < record->n_parts; i++) {
        const QnPartState *part = &record->part_states[i];
        if (part->placement.node && (!part->is_done || qn_record_has_ended(record))) {
            put_part_members(g_string_append(out, out->str[out->len - 1] == '[' ? "{" : ",{"), record, i);
            g_string_append_c(out, '}');
        }
    }
    g_string_append_c(out, ']');
}

static void put_compile_cached(GString *out, const QnResult *result)
{
    g_string_append(g_string_append(out, ",\"compile_cached\":"), result->compile_cached ? "true" : "false");
}

static void put_log(GString *out, const QnRecord *record)
{
    qn_json_put(out, ",\"log\":", qn_json_text((QnBytes){record->log->str, record->log->len}));
}

static void put_costs(GString *out, const QnRecord *record, int64_t until_us)
{
    const QnCosts *costs = &record->result.costs;
    int64_t queued_until_us = record->state == QN_RUNNING ? record->started_us : until_us;
    qn_json_put_ms(out, ",\"timing\":{\"queue_ms\":", 1000 * (queued_until_us - record->want.id));
    qn_json_put_ms(out, ",\"compile_ms\":", costs->compile_ns);
    qn_json_put_ms(out, ",\"stage_in_ms\":", costs->stage_in_ns);
    qn_json_put_ms(out, ",\"run_ms\":", costs->run_ns);
    qn_json_put_ms(out, ",\"stage_out_ms\":", costs->stage_out_ns);
    qn_json_put_ms(out, ",\"total_ms\":", 1000 * (until_us - record->want.id));
    qn_json_put_integer(out, "},\"staged\":{\"network_bytes\":", record->network_bytes);
    qn_json_put_integer(out, ",\"to_device_bytes\":", costs->to_device_bytes);
    qn_json_put_integer(out, ",\"from_device_bytes\":", costs->from_device_bytes);
    g_string_append_c(out, '}');
}

char *qn_document_summary(const QnRecord *record, QnState state, const char *waiting_for)
{
    char id[QN_JOB_ID_BYTES];
    int64_t finished_us = state >= QN_SUCCEEDED ? record->finished_us : 0;
    GString *out = g_string_sized_new(1000);
    qn_json_put_word(out, "{\"id\":", qn_job_id_format(record->want.id, id));
    qn_json_put_text(out, ",\"name\":", record->job->name);
    qn_json_put_word(out, ",\"state\":", qn_state_names[state]);
    qn_json_put_integer(out, ",\"priority\":", record->want.priority);
    qn_json_put_integer(out, ",\"attempts\":", record->attempts);
    qn_json_put(out, ",\"error\":", state == QN_FAILED ? error_json(record) : json_null());
    if (waiting_for)
        qn_json_put_text(out, ",\"waiting_for\":", waiting_for);
    qn_json_put_time(out, ",\"submitted_at\":", record->want.id);
    qn_json_put_time(out, ",\"started_at\":", record->started_us);
    qn_json_put_time(out, ",\"finished_at\":", finished_us);
    put_placement(out, ",\"placement\":", record);
    put_costs(out, record, finished_us ? finished_us : g_get_real_time());
    put_compile_cached(out, &record->result);
    return g_string_free(g_string_append_c(out, '}'), FALSE);
}

void qn_document_append_dry_run(GString *out, const QnRecord *record, const QnResult *result)
{
    put_placement(out, "{\"dry_run\":true,\"placement\":", record);
    qn_json_put_ms(out, ",\"timing\":{\"compile_ms\":", result->costs.compile_ns);
    put_compile_cached(g_string_append_c(out, '}'), result);
    put_log(out, record);
    g_string_append_c(out, '}');
}

/* The names of arrays are identifiers, and need no escaping. */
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
    GString *out;
} StepList;

static void list_step(const QnStep *step, const char *pointer, void *context)
{
    const StepList *steps = context;
    if (step->kind >= QN_STEP_SWAP || step->index >= steps->result->n_steps)
        return;
    const QnStepTimes *times = &steps->result->steps[step->index];
    GString *out = steps->out;
    qn_json_put_word(out, out->str[out->len - 1] == '[' ? "{\"pointer\":" : ",{\"pointer\":", pointer);
    qn_json_put_integer(out, ",\"runs\":", times->runs);
    qn_json_put_ms(out, ",\"run_ms\":", times->run_ns);
    qn_json_put_ms(out, ",\"min_ms\":", times->min_ns);
    if (times->untimed_runs)
        qn_json_put_integer(out, ",\"timed_runs\":", times->runs - times->untimed_runs);
    g_string_append_c(out, '}');
}

char *qn_document_details(const QnRecord *record, QnState state)
{
    GString *out = g_string_append(g_string_sized_new(500), "\"outputs\":{");
    const char *separator = "";
    for (guint i = 0;
         (state == QN_SUCCEEDED || (state == QN_FAILED && record->verdict)) && i < record->arrays->len; i++) {
        const QnRecordArray *array = record->arrays->pdata[i];
        if (array->index != QN_FINAL_INDEX || !array->is_shown)
            continue;
        g_string_append_printf(out, "%s\"%s\":{", separator, array->name);
        append_array_members(out, record->want.id, array);
        g_string_append_c(out, '}');
        separator = ",";
    }
    g_string_append(out, "},\"steps\":[");
    qn_job_visit_steps(record->job, list_step, &(StepList){&record->result, out});
    put_log(g_string_append_c(out, ']'), record);
    if (record->verdict)
        g_string_append(g_string_append(out, ",\"verify\":"), record->verdict);
    return g_string_free(out, FALSE);
}

char *qn_document_verify(const QnPlacement *reference, bool has_passed, bool is_independent, json_t *outputs)
{
    GString *out = g_string_new(has_passed ? "{\"passed\":true" : "{\"passed\":false");
    if (reference->node)
        put_place(out, ",\"reference\":", reference);
    else
        g_string_append(out, ",\"reference\":null");
    qn_json_put(out, ",\"independent\":", json_boolean(is_independent));
    qn_json_put(out, ",\"outputs\":", outputs);
    return g_string_free(g_string_append_c(out, '}'), FALSE);
}

void qn_document_append(GString *out, const char *summary, const char *details)
{
    g_string_append(out, summary);
    if (details) {
        out->str[out->len - 1] = ',';
        g_string_append_c(g_string_append(out, details), '}');
    }
}

char *qn_document_state_event(int64_t attempt, QnState state)
{
    return g_strdup_printf("{\"attempt\":%" PRId64 ",\"state\":\"%s\"}", attempt, qn_state_names[state]);
}

/* An event's object, left open. */
static GString *begin_event(const QnRecord *record)
{
    GString *out = g_string_new(NULL);
    qn_json_put_integer(out, "{\"attempt\":", record->attempts);
    if (record->speaker != QN_NO_PART)
        qn_json_put_integer(out, ",\"part\":", record->speaker);
    return out;
}

static char *end_event(GString *out)
{
    return g_string_free(g_string_append_c(out, '}'), FALSE);
}

char *qn_document_log_event(const QnRecord *record, QnBytes text)
{
    GString *out = begin_event(record);
    qn_json_put(out, ",\"text\":", qn_json_text(text));
    return end_event(out);
}

static char *progress_event(const QnRecord *record, const char *pointer, uint64_t done, uint64_t total)
{
    GString *out = begin_event(record);
    qn_json_put_text(out, ",\"pointer\":", pointer);
    qn_json_put_integer(out, ",\"done\":", (int64_t)done);
    qn_json_put(out, ",\"total\":", total > INT64_MAX ? json_null() : json_integer((json_int_t)total));
    return end_event(out);
}

char *qn_document_progress_event(const QnRecord *record, const QnProgress *progress)
{
    g_autofree char *pointer = step_pointer(record->job, progress->step);
    return progress_event(record, pointer, progress->done, progress->total);
}

char *qn_document_rows_event(const QnRecord *record)
{
    return progress_event(record, "/split", record->rows_done, record->job->split->rows);
}

char *qn_document_part_event(const QnRecord *record, uint32_t part, const QnCosts *costs)
{
    GString *out = g_string_new(NULL);
    qn_json_put_integer(out, "{\"attempt\":", record->attempts);
    put_part_members(g_string_append_c(out, ','), record, part);
    qn_json_put_integer(out, ",\"parts\":", record->n_parts);
    qn_json_put_ms(out, ",\"run_ms\":", costs->run_ns);
    return end_event(out);
}

char *qn_document_output_event(const QnRecord *record, const QnRecordArray *array)
{
    GString *out = begin_event(record);
    qn_json_put_word(out, ",\"name\":", array->name);
    qn_json_put_integer(out, ",\"index\":", array->index);
    if (record->speaker != QN_NO_PART)
        qn_json_put_integer(
            out, ",\"first\":",
            (int64_t)qn_split_add_halo(record->job->split, record->part_states[record->speaker].rows).first);
    append_array_members(g_string_append_c(out, ','), record->want.id, array);
    return end_event(out);
}
