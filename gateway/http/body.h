/* Takes in a request's body as it arrives: small parts to memory, large ones to files. Only a job's can be
 * multipart; any other is one part, which for a job is QN_JOB_PART. */
#pragma once

#include "http/request.h"

typedef struct QnBody QnBody;

/* It lives in the request's arena. */
QnBody *qn_body_new(QnRequest *request, GError **error);
/* After a failure the body holds nothing, and takes no more. */
bool qn_body_feed(QnBody *body, const char *data, size_t size, GError **error);
/* Of the job's JSON that has come. It is 0 for a body so small that it is parsed at once. */
uint64_t qn_body_json_bytes(const QnBody *body);
bool qn_body_finish(QnBody *body, QnUploads *parts, GError **error);
