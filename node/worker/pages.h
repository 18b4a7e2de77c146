/* Host memory for a job's buffers, kept apart from the worker's own. A kernel may read a little outside a
 * buffer; a write just outside is found afterwards; and any 32-bit index further out faults. So a stray
 * kernel harms its own job alone. One thread. */
#pragma once

#include "array/blob.h"

typedef struct QnPages QnPages;

QnPages *qn_pages_new(GError **error);
void qn_pages_free(QnPages *pages);

/* Memory aligned to QN_VIEW_ALIGN_BYTES: the whole of `blob`, or zeros if that is NULL. */
void *qn_pages_map(QnPages *pages, uint64_t size_bytes, QnBlob *blob, GError **error);
/* "before the start" or "past the end" if something was written there, else NULL. */
const char *qn_pages_overrun(const void *memory, uint64_t size_bytes);
/* Gives back all that was mapped. */
void qn_pages_release(QnPages *pages);
