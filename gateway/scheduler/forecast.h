/* When a job would finish on the devices that could be its best: the soonest free of each pool, and those
 * that have its blocks or its program. Pure. */
#pragma once

#include "scheduler/fleet.h"

typedef struct {
    QnStation *station; /* NULL if there is none */
    const QnTargetInfo *target;
    int64_t wait_ns;    /* for the device */
    int64_t prepare_ns; /* in transfers and compiling, as far as waiting does not hide them */
    int64_t run_ns;
    int64_t delay_ns; /* what offers are compared by: their sum, unless the device is crowded or on trial */
    bool is_brief;    /* known to take less time there than its messages do, with nothing to fetch */
    bool is_crowded;  /* other datasets have pinned the room that the job needs */
} QnOffer;

typedef struct {
    QnOffer best;
    QnOffer idle; /* the best of those that could start now */
} QnForecast;

/* `demand` stands for the want's own. No offer comes from `except`, which may be NULL. */
QnForecast qn_forecast(QnFleet *fleet, QnHistory *history, int64_t now_ns, const QnWant *want,
                       const QnDemand *demand, const QnStation *except);

/* How many devices would share a run of such jobs with the offer's, if `rival` took none. */
uint32_t qn_offer_breadth(const QnFleet *fleet, const QnWant *want, const QnOffer *offer,
                          const QnOffer *rival);
