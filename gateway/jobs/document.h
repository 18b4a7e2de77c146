/* Jobs and their events as the API shows them. The caller frees each text. */
#pragma once

#include "jobs/json_text.h"
#include "jobs/record.h"

enum { QN_JOB_ID_BYTES = 17 };

/* Returns `text`. */
const char *qn_job_id_format(int64_t id, char text[QN_JOB_ID_BYTES]);
/* 0 if the text is not an id. */
int64_t qn_job_id_parse(const char *text);

/* A job is its summary, which is what a listing shows, completed by its details. */
char *qn_document_summary(const QnRecord *record, QnState state, const char *waiting_for);
char *qn_document_details(const QnRecord *record, QnState state);
/* A job's `verify`. Takes over `outputs`. */
char *qn_document_verify(const QnPlacement *reference, bool has_passed, bool is_independent, json_t *outputs);
void qn_document_append(GString *out, const char *summary, const char *details);
void qn_document_append_dry_run(GString *out, const QnRecord *record, const QnResult *result);

char *qn_document_state_event(int64_t attempt, QnState state);
char *qn_document_log_event(const QnRecord *record, QnBytes text);
char *qn_document_progress_event(const QnRecord *record, const QnProgress *progress);
/* The progress of a split job as a whole. */
char *qn_document_rows_event(const QnRecord *record);
char *qn_document_part_event(const QnRecord *record, uint32_t part, const QnCosts *costs);
char *qn_document_output_event(const QnRecord *record, const QnRecordArray *array);
