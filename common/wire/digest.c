#include "wire/digest.h"

QnDigest qn_digest(QnBytes bytes)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, bytes.data, (gssize)bytes.size);
    QnDigest digest;
    g_checksum_get_digest(checksum, digest.bytes, &(gsize){sizeof digest.bytes});
    return digest;
}
