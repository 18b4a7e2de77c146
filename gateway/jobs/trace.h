/* When and where a job spent its time. It grows as text, which is stored with the job's end: a list, without
 * its brackets, of tracks such as
 *
 *     [DEVICE, ATTEMPT, PART, IS_REFERENCE, SPAN...]
 *
 * where the gateway's own has no device, and a span is
 *
 *     [CATEGORY, NAME, START_NS, DURATION_NS, {ARGS}]
 *
 * from the job's submission, or null for those left out. Main loop only. */
#pragma once

#include "wire/message.h"

/* A job or a part on its device, from its order to its result. Times are in microseconds since 1970, and 0
 * for what has not happened. The caller's own memory. */
typedef struct {
    GList link;
    const char *device;
    int64_t part;
    int64_t compiling_us, fetching_us, started_us;
    int64_t sending_us, sent_us, sent_bytes; /* of its large results */
} QnStint;

typedef struct {
    GString *text;
    GQueue stints;     /* that are open */
    int64_t queued_us; /* 0 unless the job is */
    bool is_cut;       /* spans have been left out */
} QnTrace;

struct QnRecord;

void qn_trace_queue(struct QnRecord *record);
/* It has started or ended. */
void qn_trace_leave_queue(struct QnRecord *record, int64_t at_us);

void qn_trace_open(struct QnRecord *record, QnStint *stint, const char *device, int64_t part);
/* For each message about it but the last. */
void qn_trace_note(QnStint *stint, const QnMessage *message);
/* `result` is NULL if it has been abandoned. */
void qn_trace_close(struct QnRecord *record, QnStint *stint, const QnResult *result);

/* Adds the tracks of the job's reference. */
void qn_trace_adopt(struct QnRecord *record, const struct QnRecord *reference);
/* The text, with what is under way shown up to now. The caller frees it. */
char *qn_trace_so_far(const struct QnRecord *record);
