/* Chooses a device for each ready job: highest priority first, then oldest. A job goes only to a device
 * that is free, so a late node is used at once; one that no device can take blocks no other. Pure: no
 * clock, I/O or locks. Not thread-safe. */
#pragma once

#include "scheduler/demand.h"

typedef struct QnPlacer QnPlacer;

typedef struct {
    int64_t id, priority;
    QnDemand demand;
} QnWant;

/* Negative if the first QnWant goes before the second. */
int qn_want_compare(const void *a, const void *b);

typedef enum {
    QN_EVENT_JOB_READY,     /* `want` stays valid until it is placed or withdrawn */
    QN_EVENT_JOB_WITHDRAWN, /* one that is still waiting */
    QN_EVENT_DEVICE_OPENED, /* `device` stays valid until it is closed and has no jobs */
    QN_EVENT_DEVICE_CLOSED, /* it takes no more */
    QN_EVENT_JOB_PARKED,    /* a job on `device` waits for a compiler, and leaves the device free */
    QN_EVENT_JOB_UNPARKED,
    QN_EVENT_JOB_LEFT, /* a job that is not parked has left `device` */
} QnEventKind;

typedef struct {
    QnEventKind kind;
    const QnWant *want;
    const QnDeviceInventory *device;
} QnEvent;

/* Send this job there. */
typedef struct {
    const QnWant *want;
    const QnDeviceInventory *device;
    const QnTargetInfo *target;
} QnAction;

QnPlacer *qn_placer_new(void);
void qn_placer_free(QnPlacer *placer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnPlacer, qn_placer_free)

/* Applies one event and appends what should happen next to `actions`. */
void qn_placer_step(QnPlacer *placer, const QnEvent *event, GArray *actions);

/* Where a job would go, busy or not. False if no open device suits it. */
bool qn_placer_preview(const QnPlacer *placer, const QnWant *want, QnAction *action);
