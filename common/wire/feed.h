/* Reads an attachment for sending, with no copy: another thread maps the next window of it, brings that into
 * memory and checks it, while the last is sent. So the disk never holds up a rank's heartbeats. One thread
 * uses it. */
#pragma once

#include "array/blob.h"

typedef struct QnFeed QnFeed;

/* The extent is in a blob, and is not empty. Unless `checksum` is 0, its end is held back if it does not have
 * it. */
QnFeed *qn_feed_new(const QnExtent *extent, uint64_t checksum);
void qn_feed_free(QnFeed *feed);

/* The next bytes, up to that many. NULL with no error if they are not ready yet. */
GBytes *qn_feed_take(QnFeed *feed, size_t max_bytes, GError **error);
