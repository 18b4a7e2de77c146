/* What a job asks of a device, and whether a device can give it. Pure. */
#pragma once

#include "wire/message.h"

/* A physical device, with each backend that reaches it. Plain data. */
typedef struct {
    const char *id, *node;
    uint32_t first_target; /* the position of `targets` in the node's inventory */
    uint32_t n_targets;
    const QnTargetInfo *targets;
    GHashTable *blocks;      /* its node's: QnBlockState by id */
    const QnInventory *home; /* its node's */
} QnDeviceInventory;

/* Its targets, as in a QnBlockState. */
static inline uint64_t qn_device_targets(const QnDeviceInventory *device)
{
    return (qn_target_bit(device->n_targets) - 1) << device->first_target;
}

static inline uint32_t qn_device_target_number(const QnDeviceInventory *device, const QnTargetInfo *target)
{
    return device->first_target + (uint32_t)(target - device->targets);
}

typedef struct {
    QnSelector selector;
    int language; /* negative without a program */
    uint64_t total_bytes, largest_bytes;
    uint32_t blas_dtypes; /* a bit for each */
    bool has_host_program;
    bool may_emulate; /* CUDA, as qn_census_allows_emulation has it */
} QnDemand;

/* It borrows from the job. */
QnDemand qn_demand_of(const QnJob *job);

/* The same for any size. */
static inline QnDemand qn_demand_sort(const QnDemand *demand)
{
    QnDemand sort = *demand;
    sort.total_bytes = sort.largest_bytes = 0;
    return sort;
}

/* The one device or node that it allows, or NULL. */
static inline const char *qn_demand_place(const QnDemand *demand)
{
    return demand->selector.id ? demand->selector.id : demand->selector.node;
}

static inline bool qn_demand_is_emulated(const QnDemand *demand, const QnTargetInfo *target)
{
    return demand->language == QN_LANGUAGE_CUDA && target->backend != QN_BACKEND_CUDA;
}

/* CUDA is emulated only if the selector says so, or if it allows none of the cluster's NVIDIA GPUs. A census
 * finds that out. It is given every node, up or down: the devices of each that has said what it has, and the
 * names of those that are about to. */
typedef struct {
    const QnSelector *selector;
    bool may_have_gpu;
} QnCensus;

void qn_census_add_device(QnCensus *census, const QnDeviceInventory *device);
void qn_census_add_unknown(QnCensus *census, const char *node);
bool qn_census_allows_emulation(const QnCensus *census);

/* The first of the device's backends that meets the demand, or NULL. */
const QnTargetInfo *qn_demand_match(const QnDemand *demand, const QnDeviceInventory *device);

/* Such as `a device that runs opencl, with kind "gpu"`. The caller frees it. */
char *qn_demand_describe(const QnDemand *demand);
