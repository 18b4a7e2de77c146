#include "jobs/trace.h"

#include "jobs/json_text.h"
#include "jobs/record.h"

enum { MAX_TEXT_BYTES = 2 << 20, MAX_STEP_SPANS = 1000 };

/* Adds a track to a text. */
typedef struct {
    const QnRecord *record;
    GString *out;
    int64_t began_ns; /* the worker's 0 */
    const QnResult *result;
    uint32_t n_step_spans;
    const QnStep *outermost; /* of the step that is being visited */
    int64_t start_ns, end_ns;
} Pen;

static int64_t since_submission_ns(const QnRecord *record, int64_t at_us)
{
    return 1000 * MAX(at_us - record->want.id, 0);
}

/* One that is queued is on the way to its next. */
static int64_t attempt_of(const QnRecord *record)
{
    return record->attempts + (record->state == QN_QUEUED);
}

static void begin_track(const Pen *pen, const char *device, int64_t part)
{
    qn_json_put_word(pen->out, pen->out->len ? ",[" : "[", device);
    qn_json_put_integer(pen->out, ",", attempt_of(pen->record));
    qn_json_put_integer(pen->out, ",", part);
    g_string_append(pen->out, pen->record->job->is_reference ? ",1" : ",0");
}

/* Follows a span's category and name, and leaves its arguments open. */
static void put_times(const Pen *pen, int64_t start_ns, int64_t end_ns)
{
    qn_json_put_integer(pen->out, ",", start_ns);
    qn_json_put_integer(pen->out, ",", MAX(end_ns - start_ns, 0));
    g_string_append(pen->out, ",{");
}

/* The name is two words that need no escaping. */
static void begin_span(const Pen *pen, const char *category, const char *verb, const char *noun,
                       int64_t start_ns, int64_t end_ns)
{
    qn_json_put_word(pen->out, ",[", category);
    g_string_append_c(g_string_append(g_string_append(g_string_append(pen->out, ",\""), verb), noun), '"');
    put_times(pen, start_ns, end_ns);
}

static void end_span(const Pen *pen)
{
    g_string_append(pen->out, "}]");
}

/* Says that there are more than it shows. */
static void put_cut(const Pen *pen)
{
    g_string_append(pen->out, ",null");
}

static void put_queue(const Pen *pen, int64_t until_us)
{
    const QnRecord *record = pen->record;
    begin_track(pen, "", QN_NO_PART);
    begin_span(pen, "queue", "queued", "", since_submission_ns(record, record->trace.queued_us),
               since_submission_ns(record, until_us));
    end_span(pen);
    g_string_append_c(pen->out, ']');
}

void qn_trace_queue(QnRecord *record)
{
    bool is_first = record->attempts == 0 && !record->job->is_reference;
    if (!record->trace.queued_us)
        record->trace.queued_us = is_first ? record->want.id : g_get_real_time();
}

void qn_trace_leave_queue(QnRecord *record, int64_t at_us)
{
    if (record->trace.queued_us)
        put_queue(&(Pen){.record = record, .out = record->trace.text}, at_us);
    record->trace.queued_us = 0;
}

void qn_trace_open(QnRecord *record, QnStint *stint, const char *device, int64_t part)
{
    *stint = (QnStint){.link.data = stint, .device = device, .part = part};
    g_queue_push_tail_link(&record->trace.stints, &stint->link);
}

void qn_trace_note(QnStint *stint, const QnMessage *message)
{
    int64_t now_us = g_get_real_time(), since_us = now_us - message->elapsed_ns / 1000;
    if (message->type == QN_MESSAGE_STARTED) {
        stint->started_us = since_us;
    } else if (message->type == QN_MESSAGE_COMPILING && !stint->compiling_us) {
        stint->compiling_us = now_us;
    } else if (message->type == QN_MESSAGE_NEED && !stint->fetching_us) {
        stint->fetching_us = now_us;
    } else if (message->type == QN_MESSAGE_OUTPUT && message->attachment.size_bytes) {
        stint->sending_us = MIN(stint->sending_us ? stint->sending_us : since_us, since_us);
        stint->sent_us = now_us;
        stint->sent_bytes += (int64_t)message->attachment.size_bytes;
    }
}

static void put_transfer(const Pen *pen, const char *name, int64_t start_ns, int64_t end_ns,
                         int64_t size_bytes)
{
    begin_span(pen, "transfer", name, "", start_ns, end_ns);
    qn_json_put_integer(pen->out, "\"bytes\":", size_bytes);
    end_span(pen);
}

static void put_worker_span(const Pen *pen, const QnSpan *span)
{
    static const struct {
        const char *category, *verb;
    } kinds[QN_N_SPAN_KINDS] = {[QN_SPAN_STAGE_IN] = {"transfer", "stage in "},
                                [QN_SPAN_STAGE_OUT] = {"transfer", "stage out "},
                                [QN_SPAN_LOAD] = {"compile", "load program"},
                                [QN_SPAN_BLAS] = {"compile", "prepare BLAS"},
                                [QN_SPAN_FIRST_LAUNCH] = {"compile", "first launch"}};
    const QnJob *job = pen->record->job;
    bool is_staging = span->kind <= QN_SPAN_STAGE_OUT;
    begin_span(pen, kinds[span->kind].category, kinds[span->kind].verb,
               is_staging && span->subject < job->n_buffers ? job->buffers[span->subject].name : "",
               pen->began_ns + span->start_ns, pen->began_ns + span->end_ns);
    if (is_staging)
        qn_json_put_integer(pen->out, "\"bytes\":", span->bytes);
    if (span->runs > 1) {
        qn_json_put_integer(pen->out, is_staging ? ",\"runs\":" : "\"runs\":", span->runs);
        qn_json_put_ms(pen->out, ",\"run_ms\":", span->busy_ns);
    }
    end_span(pen);
}

static const char *step_name(const QnStep *step)
{
    switch (step->kind) {
    case QN_STEP_BLAS:
        return qn_routines[step->blas.routine].name;
    case QN_STEP_FILL:
        return "fill";
    case QN_STEP_COPY:
        return "copy";
    case QN_STEP_SYMBOL:
        return step->symbol.name;
    default:
        return step->kernel.name;
    }
}

static uint32_t last_index_within(const QnStep *step)
{
    const QnSteps *steps = &step->loop.steps;
    return step->kind == QN_STEP_FOR && steps->count ? last_index_within(&steps->items[steps->count - 1])
                                                     : step->index;
}

/* The steps of a loop take turns, so all have the span of the outermost. */
static void put_step(const QnStep *step, const char *pointer, void *context)
{
    Pen *pen = context;
    const QnStepTimes *times = pen->result->steps;
    if (!pen->outermost || step->index > last_index_within(pen->outermost)) {
        pen->outermost = step;
        pen->start_ns = INT64_MAX;
        pen->end_ns = 0;
        for (uint32_t i = step->index; i <= last_index_within(step); i++) {
            pen->start_ns = times[i].runs ? MIN(pen->start_ns, times[i].start_ns) : pen->start_ns;
            pen->end_ns = MAX(pen->end_ns, times[i].end_ns);
        }
    }
    if (step->kind >= QN_STEP_SWAP || times[step->index].runs == 0 || ++pen->n_step_spans > MAX_STEP_SPANS)
        return;
    qn_json_put_text(pen->out, ",[\"step\",", step_name(step));
    put_times(pen, pen->began_ns + pen->start_ns, pen->began_ns + pen->end_ns);
    qn_json_put_word(pen->out, "\"pointer\":", pointer);
    qn_json_put_integer(pen->out, ",\"runs\":", times[step->index].runs);
    qn_json_put_ms(pen->out, ",\"run_ms\":", times[step->index].run_ns);
    end_span(pen);
}

/* Nodes' clocks are not ours. Their durations are laid from the news of a start, which came a message's way
 * too late; and no further than the news of the end. */
static void put_run(Pen *pen, int64_t started_ns, int64_t now_ns)
{
    const QnTimeline *timeline = &pen->result->timeline;
    pen->began_ns = MAX(MIN(started_ns, now_ns - timeline->elapsed_ns), 0);
    for (uint32_t i = 0; i < timeline->n_spans; i++)
        put_worker_span(pen, &timeline->spans[i]);
    if (pen->result->n_steps == pen->record->job->n_steps)
        qn_job_visit_steps(pen->record->job, put_step, pen);
    if (timeline->is_cut || pen->n_step_spans > MAX_STEP_SPANS)
        put_cut(pen);
}

/* Without a word from its worker, all that is known is how long that had the job, and `state`. */
static void put_stint(Pen *pen, const QnStint *stint, const char *state)
{
    const QnRecord *record = pen->record;
    const QnResult *result = pen->result;
    int64_t now_ns = since_submission_ns(record, g_get_real_time());
    int64_t started_ns = stint->started_us ? since_submission_ns(record, stint->started_us) : now_ns;
    begin_track(pen, stint->device, stint->part);
    if (stint->compiling_us) {
        int64_t start_ns = since_submission_ns(record, stint->compiling_us);
        int64_t compile_ns = result->costs.compile_ns - result->timeline.compile_ns;
        /* A node tells how long it compiled only with its result. */
        begin_span(pen, "compile", "compile", compile_ns > 0 ? "" : " or wait", start_ns,
                   compile_ns > 0 ? MIN(start_ns + compile_ns, started_ns) : started_ns);
        end_span(pen);
    }
    if (stint->fetching_us && result->costs.fetched_bytes) {
        int64_t start_ns = since_submission_ns(record, stint->fetching_us);
        put_transfer(pen, "receive inputs", start_ns, MIN(start_ns + result->costs.fetch_ns, started_ns),
                     result->costs.fetched_bytes);
    }
    if (result->timeline.elapsed_ns) {
        put_run(pen, started_ns, now_ns);
    } else if (stint->started_us) {
        begin_span(pen, "step", "steps", "", started_ns, now_ns);
        qn_json_put_word(pen->out, "\"state\":", state);
        end_span(pen);
    }
    if (stint->sent_bytes)
        put_transfer(pen, "send results", since_submission_ns(record, stint->sending_us),
                     since_submission_ns(record, stint->sent_us), stint->sent_bytes);
    g_string_append_c(pen->out, ']');
}

void qn_trace_close(QnRecord *record, QnStint *stint, const QnResult *result)
{
    QnTrace *trace = &record->trace;
    Pen pen = {.record = record, .out = trace->text, .result = result ? result : &(QnResult){0}};
    g_queue_unlink(&trace->stints, &stint->link);
    if (trace->text->len < MAX_TEXT_BYTES) {
        put_stint(&pen, stint, result ? qn_code_name(result->code) : "cancelled");
    } else if (!trace->is_cut) {
        trace->is_cut = true;
        begin_track(&pen, stint->device, stint->part);
        put_cut(&pen);
        g_string_append_c(trace->text, ']');
    }
}

void qn_trace_adopt(QnRecord *record, const QnRecord *reference)
{
    if (reference->trace.text->len)
        g_string_append(g_string_append_c(record->trace.text, ','), reference->trace.text->str);
}

char *qn_trace_so_far(const QnRecord *record)
{
    Pen pen = {.record = record, .out = g_string_new(record->trace.text->str), .result = &(QnResult){0}};
    if (record->trace.queued_us)
        put_queue(&pen, g_get_real_time());
    for (const GList *link = record->trace.stints.head; link; link = link->next)
        put_stint(&pen, link->data, "running");
    return g_string_free(pen.out, FALSE);
}
