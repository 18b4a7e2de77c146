/* The files that are compiled into the gateway. embed.cmake writes the table. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name; /* its path in a URL, without the first slash */
    const char *etag;
    size_t size_bytes;
    const char *bytes;
} QnAsset;

/* The last has no name. */
extern const QnAsset qn_assets[];
