#include "share.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <unistd.h>

/* A container's limit shows at the root of its own view of the control groups. */
static uint64_t usable_memory_bytes(void)
{
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    g_autofree char *text = NULL;
    uint64_t limit = g_file_get_contents("/sys/fs/cgroup/memory.max", &text, NULL, NULL)
                         ? g_ascii_strtoull(text, NULL, 10)
                         : 0;
    return limit ? MIN(limit, physical) : physical;
}

static bool find_cores(hwloc_topology_t topology, QnShare *share)
{
    hwloc_topology_set_flags(topology,
                             HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
    if (hwloc_topology_load(topology) != 0)
        return false;
    hwloc_obj_t root = hwloc_get_root_obj(topology);
    g_autofree hwloc_cpuset_t *parts = g_new0(hwloc_cpuset_t, share->count);
    hwloc_distrib(topology, &root, 1, parts, share->count, INT_MAX, 0);
    hwloc_cpuset_to_glibc_sched_affinity(topology, parts[share->index], &share->cores, sizeof share->cores);
    for (uint32_t i = 0; i < share->count; i++)
        hwloc_bitmap_free(parts[i]);
    return true;
}

bool qn_share_find(uint32_t index, uint32_t count, QnShare *share, GError **error)
{
    if (index >= count)
        return qn_fail(error, QN_BAD_REQUEST, "there is no part %u of %u", index, count);
    *share = (QnShare){.index = index, .count = count, .memory_bytes = usable_memory_bytes() / count};
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return qn_fail_errno(error, "cannot start hwloc");
    bool ok = find_cores(topology, share) || qn_fail_errno(error, "cannot read this machine's topology");
    hwloc_topology_destroy(topology);
    return ok;
}
