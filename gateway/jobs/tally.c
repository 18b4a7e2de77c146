#include "jobs/tally.h"

#include "array/number.h"
#include "jobs/document.h"
#include "log.h"

const double qn_histogram_bounds_s[QN_N_BOUNDS] = {0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1,  0.3,
                                                   1,      3,      10,    30,    100,  300,  1000, 3000};

typedef struct {
    uint32_t n_takers;
    int64_t busy_us, counted_until_us;
} Use;

static QnTally tally;
static GHashTable *uses; /* by device id */

const QnTally *qn_tally(void)
{
    return &tally;
}

static const char *format(int64_t value, char text[QN_NUMBER_TEXT_BYTES])
{
    return qn_number_format(qn_number_from_integer(value), text);
}

void qn_tally_accept(const QnRecord *record)
{
    char id[QN_JOB_ID_BYTES];
    tally.n_accepted++;
    qn_log(QN_LOG_INFO, "job_accepted", "job", qn_job_id_format(record->want.id, id), "name",
           record->job->name, NULL);
}

static void observe(QnHistogram *histogram, double seconds)
{
    int i = 0;
    while (i < QN_N_BOUNDS && seconds > qn_histogram_bounds_s[i])
        i++;
    histogram->counts[i]++;
    histogram->sum_s += MAX(seconds, 0);
}

void qn_tally_end(const QnRecord *record)
{
    const QnResult *result = &record->result;
    QnCode code = record->end_state == QN_FAILED ? result->code : QN_OK;
    int64_t total_us = record->finished_us - record->want.id;
    tally.n_ended[record->end_state][code]++;
    tally.network_bytes += (uint64_t)record->network_bytes;
    observe(&tally.total, (double)total_us / 1e6);
    if (record->started_us)
        observe(&tally.queue, (double)(record->started_us - record->want.id) / 1e6);
    if (record->end_state == QN_SUCCEEDED)
        observe(&tally.run, (double)result->costs.run_ns / 1e9);

    /* Only a fault of the service's own is explained: a user's may quote source code, data or a URL. */
    char id[QN_JOB_ID_BYTES], attempts[QN_NUMBER_TEXT_BYTES], total[QN_NUMBER_TEXT_BYTES];
    bool is_ours = code == QN_INTERNAL || code == QN_NO_SPACE || code == QN_NODE_LOST;
    // clang-format off
    qn_log(is_ours ? QN_LOG_ERROR : QN_LOG_INFO, "job_ended",
        "job", qn_job_id_format(record->want.id, id),
        "state", qn_state_names[record->end_state],
        "code", code ? qn_code_name(code) : NULL,
        "device", record->placement.device,
        "attempts", format(record->attempts, attempts),
        "total_us", format(total_us, total),
        "detail", is_ours ? result->detail : NULL,
        NULL);
    // clang-format on
}

void qn_tally_result(const QnRecord *record, int64_t part, const char *device, const QnResult *result)
{
    char id[QN_JOB_ID_BYTES], index[QN_NUMBER_TEXT_BYTES];
    if (result->code == QN_NODE_LOST) {
        tally.n_lost++;
        qn_log(QN_LOG_WARNING, "job_lost", "job", qn_job_id_format(record->want.id, id), "part",
               part == QN_NO_PART ? NULL : format(part, index), "device", device, "detail", result->detail,
               NULL);
        return;
    }
    tally.to_device_bytes += (uint64_t)result->costs.to_device_bytes;
    tally.from_device_bytes += (uint64_t)result->costs.from_device_bytes;
    if (record->job->program || record->job->host_program)
        ++*(result->compile_cached ? &tally.n_cache_hits : &tally.n_cache_misses);
}

/* With its time counted up to then. */
static Use *use_of(const char *device, int64_t ago_ns)
{
    if (!uses)
        uses = g_hash_table_new(g_str_hash, g_str_equal);
    Use *use = g_hash_table_lookup(uses, device);
    if (!use)
        g_hash_table_insert(uses, g_strdup(device), use = g_new0(Use, 1));
    int64_t until_us = MAX(g_get_monotonic_time() - ago_ns / 1000, use->counted_until_us);
    use->busy_us += use->n_takers ? until_us - use->counted_until_us : 0;
    use->counted_until_us = until_us;
    return use;
}

void qn_tally_take_device(const char *device, int64_t ago_ns)
{
    use_of(device, ago_ns)->n_takers++;
}

void qn_tally_release_device(const char *device)
{
    use_of(device, 0)->n_takers--;
}

double qn_tally_busy_s(const char *device)
{
    return (double)use_of(device, 0)->busy_us / 1e6;
}
