/* A device's worker for one backend: started when it is wanted, warm between jobs, and gone after a fault.
 * Main loop only. */
#pragma once

#include "child.h"

typedef struct QnSeat QnSeat;

typedef struct {
    /* It has opened its device, or has let go a block. */
    void (*on_ready)(QnSeat *seat);
    /* False if the message has no place, which only damage to the worker explains. */
    bool (*on_message)(QnSeat *seat, const QnMessage *message);
    void (*on_output)(QnSeat *seat, QnBytes text);
    /* It is absent again. `last` is how it was until then, and `step` is as from qn_child_step. */
    void (*on_exit)(QnSeat *seat, const QnSeat *last, uint32_t step, const GError *fate);
} QnSeatHandlers;

/* It starts zeroed, but for the first four. */
struct QnSeat {
    const QnSeatHandlers *handlers;
    void *context;
    const QnHome *home;
    const QnTargetInfo *target;

    enum { QN_SEAT_ABSENT, QN_SEAT_STARTING, QN_SEAT_READY, QN_SEAT_DYING } state;
    QnChild *child;
    GHashTable *programs; /* the digests of those that it has been sent */
    GError *fate;         /* why it was killed or could not start, when that is known */
    guint start_timer;
    uint32_t n_forgetting; /* blocks that it has yet to let go */
    bool is_used;          /* a job has ended in it */
    bool is_busy;          /* it is watched for a job */
};

bool qn_seat_start(QnSeat *seat, GError **error);
/* Holds the worker to the quota for this job, or with NULL to that for none. */
void qn_seat_watch(QnSeat *seat, const QnFootprint *job);
/* Kills the worker, whose exit then has this fate. Takes over `fate`, which may be NULL. */
void qn_seat_dismiss(QnSeat *seat, GError *fate);
/* Kills it now, with no further call to its handlers. */
void qn_seat_clear(QnSeat *seat);

void qn_seat_forget(QnSeat *seat, int64_t block);
