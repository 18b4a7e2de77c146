/* What has become of jobs since this process started: a line in the log for each turn in a job's life, and
 * the sums that /metrics shows. Main loop only. */
#pragma once

#include "jobs/record.h"

enum { QN_N_BOUNDS = 16 };
extern const double qn_histogram_bounds_s[QN_N_BOUNDS];

typedef struct {
    uint64_t counts[QN_N_BOUNDS + 1]; /* of those above the bound before; the last has no bound */
    double sum_s;
} QnHistogram;

typedef struct {
    uint64_t n_accepted, n_lost;
    uint64_t n_ended[QN_N_STATES][QN_N_CODES]; /* under QN_OK unless they failed */
    QnHistogram queue, run, total;
    uint64_t network_bytes, to_device_bytes, from_device_bytes;
    uint64_t n_cache_hits, n_cache_misses;
} QnTally;

const QnTally *qn_tally(void);

void qn_tally_accept(const QnRecord *record);
/* Its end has been stored, or it is gone. */
void qn_tally_end(const QnRecord *record);
/* What a node has made of a job or a part, on that device. */
void qn_tally_result(const QnRecord *record, int64_t part, const char *device, const QnResult *result);

/* A device is busy while it has been taken more often than released. */
void qn_tally_take_device(const char *device, int64_t ago_ns);
void qn_tally_release_device(const char *device);
double qn_tally_busy_s(const char *device);
