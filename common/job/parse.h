/* From a request's JSON and multipart parts to checked jobs. Thread-safe, and touches nothing but the
 * uploads and the spool folder. */
#pragma once

#include "job/job.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A multipart part other than the job itself. */
typedef struct {
    const char *name;
    QnExtent content;
} QnUpload;

typedef struct {
    uint32_t count;
    QnUpload *items;
} QnUploads;

/* Strict JSON, after any byte-order mark. Integers beyond int64 become strings. A fault is QN_BAD_JSON, with
 * its line and column. */
json_t *qn_json_load(QnBytes text, GError **error);

/* The job lives in `arena`, and needs neither `json` nor `uploads` afterwards. Large arrays made from
 * JSON go to temporary files in `spool_folder`. */
QnJob *qn_job_parse(const json_t *json, const QnUploads *uploads, const char *spool_folder, QnArena *arena,
                    GError **error);

bool qn_upload_is_program_file(const QnUpload *upload);
/* Whether the job took this part, as a program file or as a buffer. */
bool qn_job_uses_upload(const QnJob *job, const QnUpload *upload);
