/* From the parts of a request to records of checked jobs. Any thread. */
#pragma once

#include "jobs/record.h"

enum { QN_MAX_JOB_TEXT_MIB = 32, QN_MAX_UNFINISHED_JOBS = 100000 };

typedef struct {
    GPtrArray *records;
    bool is_array;
    QnDigest digest; /* of the parts, if it was asked for */
} QnSubmission;

/* `parts` has the job's JSON as QN_JOB_PART. Its blobs are in `files`, and are synced by the time this
 * returns. Every job is good, or there is none. */
bool qn_submission_read(QnUploads parts, const QnFiles *files, bool wants_digest, QnSubmission *submission,
                        GError **error);
void qn_submission_clear(QnSubmission *submission);

/* The record of a job that was stored, from its inputs. */
QnRecord *qn_submission_reread(QnUploads inputs, const QnFiles *files, GError **error);
