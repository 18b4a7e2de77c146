/* What a worker and its descendants may use of the node, and how that is measured. Linux has no limit that
 * would serve: control groups are seldom delegated, and drivers reserve terabytes of address space. */
#pragma once

#include "error.h"

#include <stdint.h>

typedef struct {
    uint64_t memory_bytes, disk_bytes, n_tasks;
    const char *memory_flag; /* the gateway's flag that sets it */
} QnQuota;

/* The error ends a sentence: "used more than...". `folder` is the process's scratch folder. */
bool qn_quota_check(const QnQuota *quota, GPid pid, const char *folder, GError **error);
