#include "array/checksum.h"

#include <xxhash.h>

enum { READ_BYTES = 256 * 1024 };

QnChecksum *qn_checksum_new(void)
{
    XXH3_state_t *state = XXH3_createState();
    XXH3_64bits_reset(state);
    return (QnChecksum *)state;
}

void qn_checksum_free(QnChecksum *checksum)
{
    XXH3_freeState((XXH3_state_t *)checksum);
}

void qn_checksum_add(QnChecksum *checksum, QnBytes bytes)
{
    XXH3_64bits_update((XXH3_state_t *)checksum, bytes.data, bytes.size);
}

uint64_t qn_checksum_value(const QnChecksum *checksum)
{
    return XXH3_64bits_digest((const XXH3_state_t *)checksum);
}

bool qn_extent_checksum(const QnExtent *extent, uint64_t *value, GError **error)
{
    g_autoptr(QnChecksum) checksum = qn_checksum_new();
    g_autofree char *piece = g_malloc(MIN(READ_BYTES, extent->size_bytes));
    for (uint64_t at = 0, size; (size = MIN(READ_BYTES, extent->size_bytes - at)); at += size) {
        if (!qn_extent_read(extent, at, piece, size, error))
            return false;
        qn_checksum_add(checksum, (QnBytes){piece, size});
    }
    *value = qn_checksum_value(checksum);
    return true;
}
