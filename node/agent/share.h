/* The part of a machine that is one node's, and the parts of that which are its CPU's and its coprocessors'.
 */
#pragma once

#include "error.h"
#include "wire/worker.h"

#include <sched.h>

typedef struct {
    /* Given. */
    uint32_t index, count; /* among the nodes on the machine */
    uint32_t n_coprocessors;
    uint64_t coprocessor_bytes;
    uint64_t memory_bytes; /* if it is 0, its part of seven eighths of the machine's */

    uint64_t machine_bytes; /* all the memory that this process could use */
    cpu_set_t cores;
    cpu_set_t device_cores[1 + QN_MAX_COPROCESSORS]; /* the CPU's, then each coprocessor's */
} QnShare;

/* Shares out what this process may use. Parts follow caches and sockets, and overlap only when there are more
 * of them than cores. Coprocessors' memory comes out of the node's, up to half of that. */
bool qn_share_find(QnShare *share, GError **error);
