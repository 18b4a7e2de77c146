/* What shows that stored bytes are still those that were stored: XXH3's 64 bits, as `xxhsum -H3` gives them.
 */
#pragma once

#include "array/blob.h"

typedef struct QnChecksum QnChecksum;

QnChecksum *qn_checksum_new(void);
void qn_checksum_free(QnChecksum *checksum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnChecksum, qn_checksum_free)

void qn_checksum_add(QnChecksum *checksum, QnBytes bytes);
uint64_t qn_checksum_value(const QnChecksum *checksum);

/* Reads all of it. */
bool qn_extent_checksum(const QnExtent *extent, uint64_t *value, GError **error);
