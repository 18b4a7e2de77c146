/* Takes in the body of POST /jobs as it arrives: small parts to memory, large ones to files. A body that is
 * not multipart is the one part QN_JOB_PART. */
#pragma once

#include "http/request.h"

typedef struct QnBody QnBody;

/* It lives in the request's arena. */
QnBody *qn_body_new(QnRequest *request, GError **error);
bool qn_body_feed(QnBody *body, const char *data, size_t size, GError **error);
bool qn_body_finish(QnBody *body, QnUploads *parts, GError **error);
