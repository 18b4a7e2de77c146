/* A job as the placer sees it. Plain data. */
#pragma once

#include "scheduler/demand.h"

typedef struct {
    int64_t id, priority;
    QnDemand demand;
    uint64_t program;      /* a hash; 0 without one */
    uint64_t work;         /* a hash that jobs share if they are expected to take as long for each unit */
    uint64_t units;        /* at least 1 */
    uint64_t upload_bytes; /* of arrays that no node keeps */
    QnNeeds blocks;        /* that it starts from, each once */

    /* Of a part of a split job. Its units are rows. */
    uint64_t whole_units; /* 0 if it is no part */
    int64_t slice;        /* one of its blocks that is a slice, or 0 */
    uint32_t part;
    bool was_taken_over; /* kept by the placer */

    /* Kept by the backlog. */
    struct QnLine *line; /* NULL unless it waits there */
    GList link;
} QnWant;

/* It borrows from both job and arena. A split job's demand is
 * that of its least part. */
void qn_want_describe(QnWant *want, const QnJob *job, QnArena *arena);
/* Fills in all but `part` and `slice` for a part of that many rows. */
void qn_want_describe_part(QnWant *want, const QnWant *whole, const QnJob *part, uint64_t rows,
                           QnArena *arena);

static inline bool qn_want_is_part(const QnWant *want)
{
    return want->whole_units > 0;
}

/* Negative if the first goes before the second: highest priority first, then oldest. */
static inline int qn_want_compare(const QnWant *a, const QnWant *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return (a->part > b->part) - (a->part < b->part);
}

bool qn_want_uses(const QnWant *want, int64_t block);

/* Adds a value to a hash. */
static inline uint64_t qn_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}
