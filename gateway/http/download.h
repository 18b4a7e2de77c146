/* Answers with an array, streamed from where it is stored. */
#pragma once

#include "http/request.h"

typedef struct QnFormat QnFormat;

/* Splits "name.npy", "name.bin" or "name.json". The stem lives in `arena`. */
const QnFormat *qn_download_format(const char *file_name, QnArena *arena, const char **stem, GError **error);
/* The array lives in the request's arena. Honours Range where the format has a known size. */
bool qn_download(QnRequest *request, const QnArray *array, const QnFormat *format, GError **error);
