/* Answers with an array, streamed from where it is stored. */
#pragma once

#include "http/request.h"

typedef struct QnFormat QnFormat;

/* Splits "name.npy", "name.bin" or "name.json". The stem lives in `arena`. */
const QnFormat *qn_download_format(const char *file_name, QnArena *arena, const char **stem, GError **error);
/* The array lives in the request's arena. Honours Range where the format has a known size. If it is a
 * dataset's `version`, a download of all of it breaks off before its end unless it has its checksum. */
bool qn_download(QnRequest *request, const QnArray *array, const QnFormat *format, QnVersion *version,
                 GError **error);
