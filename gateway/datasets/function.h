/* A stored job that calls fill in. Its version's bytes are JSON: {"job": its own, "parts": {name: base64}}.
 */
#pragma once

#include "datasets/catalog.h"

/* It never changes, so any thread may read it while its version is held. */
typedef struct QnFunction {
    const json_t *json;
    QnUploads parts; /* in memory */
    const QnJob *job;
} QnFunction;

/* Makes a version's bytes, in `arena` or in a file that is synced. Any thread. */
bool qn_function_pack(const json_t *json, QnUploads parts, const QnFiles *files, QnArena *arena,
                      QnArray *packed, GError **error);

/* Reads and parses it when it is first needed. Main loop only. */
const QnFunction *qn_function_of(QnVersion *version, const QnFiles *files, GError **error);
