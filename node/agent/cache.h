/* Compiled programs on disk, one file each. Several agents may share the folder. It is only a cache: an
 * entry that is missing or damaged is compiled again, and one that cannot be written is not kept. */
#pragma once

#include "wire/message.h"

/* Covers the program, the device's toolchain and this version of Quern. The caller frees it. */
char *qn_cache_key(const QnDigest *program, const QnTargetInfo *target);

/* A coded QnArtifact, or NULL. */
GBytes *qn_cache_get(const char *folder, const char *key);
/* Also removes the entries used longest ago, when the folder has grown past its limit. */
void qn_cache_put(const char *folder, const char *key, GBytes *artifact);
