/* New shared memory that an attachment is received straight into. Fresh pages cost several times what the
 * copy does, so other threads fault them in ahead of it, and unmap them afterwards. One thread uses it. */
#pragma once

#include "array/blob.h"

typedef struct QnLanding QnLanding;

QnLanding *qn_landing_new(QnBlob *shared, uint64_t size_bytes, GError **error);
void qn_landing_free(QnLanding *landing);

char *qn_landing_memory(const QnLanding *landing);
