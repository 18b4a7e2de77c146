/* Host memory that lasts as long as one job, guarded as array/guarded.h describes. One thread. */
#pragma once

#include "array/guarded.h"

typedef struct QnPages QnPages;

/* It lasts as long as the process. */
QnPages *qn_pages_new(GError **error);

/* These give fenced memory that is aligned to QN_VIEW_ALIGN_BYTES. */
void *qn_pages_zeros(QnPages *pages, uint64_t size_bytes, GError **error);
/* Zeros too, but a page comes only when it is first used, by whichever thread that is. */
void *qn_pages_untouched(QnPages *pages, uint64_t size_bytes, GError **error);
void *qn_pages_map(QnPages *pages, QnBlob *blob, uint64_t size_bytes, QnMapping mapping, GError **error);
/* Gives back all of it. */
void qn_pages_release(QnPages *pages);
