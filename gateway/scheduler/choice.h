/* The placer's policy: which waiting job should go where next.
 *
 * Jobs are looked at in order, and each goes to the device of its earliest predicted finish as soon as that
 * has room. Meanwhile an idle device that is slower, or lacks the data, takes a job from the back of a line
 * if it would finish before that job's turn came, preferring the work at which it is least behind.
 * Within a priority, a device also prefers the work at which it is furthest ahead. Pure. */
#pragma once

#include "scheduler/backlog.h"
#include "scheduler/forecast.h"

/* A line whose first job waits for a device that has no room yet. */
typedef struct {
    QnLine *line;
    QnForecast forecast;
    double n_jobs; /* with its share of those that were not looked at */
} QnHeldLine;

typedef struct {
    QnFleet fleet;
    QnBacklog backlog;
    QnHistory *history;
    int64_t now_ns;
    /* Scratch. */
    GPtrArray *lanes, *cursors;
    GArray *held;
} QnScene;

typedef struct {
    QnWant *want; /* NULL if nothing should go */
    QnOffer offer;
} QnChoice;

/* Among the lanes that name no place, and those that name one of `places`. */
QnChoice qn_choose(QnScene *scene, const char *const *places, size_t n_places);

/* Whether a job may be sent there now, to start or to be staged. */
bool qn_may_send(const QnScene *scene, const QnWant *want, const QnOffer *offer);
