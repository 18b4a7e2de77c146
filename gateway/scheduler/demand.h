/* What a job asks of a device, and whether a device can give it. Pure. */
#pragma once

#include "wire/message.h"

/* A physical device, with each backend that reaches it. Plain data. */
typedef struct {
    const char *id, *node;
    uint32_t first_target; /* the position of `targets` in the node's inventory */
    uint32_t n_targets;
    const QnTargetInfo *targets;
    GHashTable *blocks; /* its node's: QnBlockState by id */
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
} QnDemand;

/* It borrows from the job. */
QnDemand qn_demand_of(const QnJob *job);

/* The first of the device's backends that meets the demand, or NULL. */
const QnTargetInfo *qn_demand_match(const QnDemand *demand, const QnDeviceInventory *device);

/* Such as `a device that runs opencl, with kind "gpu"`. The caller frees it. */
char *qn_demand_describe(const QnDemand *demand);
