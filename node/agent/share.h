/* The part of a machine that is one node's, when several nodes run on it. */
#pragma once

#include "error.h"

#include <sched.h>
#include <stdint.h>

typedef struct {
    uint32_t index, count;
    cpu_set_t cores;
    uint64_t memory_bytes;
} QnShare;

/* Part `index` of `count` of what this process may use. Parts follow caches and sockets, and overlap only
 * when there are more nodes than cores. */
bool qn_share_find(uint32_t index, uint32_t count, QnShare *share, GError **error);
