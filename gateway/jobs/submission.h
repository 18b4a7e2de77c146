/* From the parts of a request to records of checked jobs, in three stages: open it, bind what can be bound of
 * its records' references, and check it. Any thread may do the first and the last. */
#pragma once

#include "jobs/record.h"

enum { QN_MAX_JOB_TEXT_MIB = 32, QN_MAX_UNFINISHED_JOBS = 100000 };

/* It starts zeroed. */
typedef struct {
    GPtrArray *records;
    bool is_array;
    QnDigest digest; /* of the parts, if it was asked for */

    QnUploads parts;
    const QnFiles *files;
    json_t *json;
} QnSubmission;

/* `parts` has the job's JSON as QN_JOB_PART, and outlives the check. Its blobs are in `files`. */
bool qn_submission_open(QnSubmission *submission, QnUploads parts, const QnFiles *files, GError **error);
bool qn_submission_digest(QnSubmission *submission, GError **error);
/* Every job is good, or the error points at the first that is not. The parts are synced by the time it
 * returns. */
bool qn_submission_check(QnSubmission *submission, GError **error);
/* Main loop only. */
void qn_submission_clear(QnSubmission *submission);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnSubmission, qn_submission_clear)

/* Parses a record's inputs again, with its references as they are now. It only reads the record. */
const QnJob *qn_submission_reparse(const QnRecord *record, const QnFiles *files, QnArena *arena,
                                   GError **error);
