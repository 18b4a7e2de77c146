/* Disk space that is held back for the day the disk fills, so that the database can still record why jobs
 * failed and which were deleted: even a deletion has to be written first. */
#pragma once

#include <stdbool.h>

enum { QN_RESERVE_BYTES = 8 << 20 };

/* Takes it only if as much again stays free. */
bool qn_reserve_take(const char *path);
/* Takes what it can get, for a start on a disk that is nearly full. */
void qn_reserve_take_rest(const char *path);
/* False if it was not held. */
bool qn_reserve_release(const char *path);
