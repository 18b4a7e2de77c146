/* From the parts of a request to records of checked jobs, in three stages: open it, resolve the names in it
 * (jobs/resolver.h), and check it. Any thread may do the first and the last. */
#pragma once

#include "config.h"
#include "jobs/record.h"

/* It starts zeroed, but for `is_function`. */
typedef struct {
    bool is_function; /* it is to be stored as one */
    GPtrArray *records;
    bool is_array;
    QnDigest digest; /* of the parts, if it was asked for */

    QnUploads parts;
    const QnFiles *files;
    json_t *jobs;           /* a list, by record, until they have been checked */
    const QnConfig *limits; /* NULL for a job that was accepted before a restart */
    uint64_t memory_bytes;
} QnSubmission;

/* `parts` has the job's JSON as QN_JOB_PART, and outlives the check. Its blobs are in `files`. */
bool qn_submission_open(QnSubmission *submission, QnUploads parts, const QnFiles *files, GError **error);
bool qn_submission_digest(QnSubmission *submission, GError **error);
/* Counts what a record's arena has grown by, since it had `before_bytes`, against --queue-memory. */
bool qn_submission_charge(QnSubmission *submission, guint index, size_t before_bytes, GError **error);
/* Every job is good, or the error points at the first that is not. The parts are synced by the time it
 * returns. */
bool qn_submission_check(QnSubmission *submission, GError **error);
/* Main loop only. */
void qn_submission_clear(QnSubmission *submission);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnSubmission, qn_submission_clear)

/* Points an error at one of its jobs, and is false. */
static inline bool qn_submission_blame(const QnSubmission *submission, uint32_t index, GError **error)
{
    return submission->is_array && qn_fail_at(error, "/%u", index);
}
