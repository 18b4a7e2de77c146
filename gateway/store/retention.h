/* Removes the jobs that ended long enough ago, and what deleted jobs have left, a few milliseconds' worth at
 * each turn of the main loop. Main loop only. */
#pragma once

#include "store/store.h"

typedef struct QnRetention QnRetention;

/* `keep_us` is 0 for ever. It begins as soon as the main loop runs. */
QnRetention *qn_retention_new(QnStore *store, int64_t keep_us);
void qn_retention_free(QnRetention *retention);

/* Begins the next pass now. */
void qn_retention_hurry(QnRetention *retention);
