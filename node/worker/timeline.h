/* Notes when a job's compiling and staging took place, for its trace, and adds them to its costs. */
#pragma once

#include "run.h"

/* `spans` has room for QN_MAX_SPANS. */
void qn_timeline_begin(QnRun *run, QnSpan *spans);
/* What follows belongs to another of the job's outermost steps, or to none. Within one, all that is done of
 * a kind to one subject makes one span. */
void qn_timeline_turn(QnRun *run);

typedef struct {
    int64_t at_ns, moved_bytes;
} QnMark;

QnMark qn_timeline_mark(const QnRun *run);
/* From the mark until now. */
void qn_timeline_add(QnRun *run, QnSpanKind kind, uint32_t subject, QnMark since);
/* For code that a driver generated as it launched that step. */
void qn_timeline_add_first_launch(QnRun *run, uint32_t step, int64_t started_ns, int64_t compile_ns);
