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

    /* Kept by the backlog. */
    struct QnLine *line; /* NULL unless it waits there */
    GList link;
} QnWant;

/* Describes a job whose program has that digest. It borrows from both job and arena. */
void qn_want_describe(QnWant *want, const QnJob *job, const QnDigest *program, QnArena *arena);

/* Negative if the first goes before the second: highest priority first, then oldest. */
static inline int qn_want_compare(const QnWant *a, const QnWant *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

bool qn_want_uses(const QnWant *want, int64_t block);

/* Adds a value to a hash. */
static inline uint64_t qn_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}
