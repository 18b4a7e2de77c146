/* Uniform random arrays. Each element depends only on the seed and its own flat index, so any device can
 * make any part. docs/jobs.md gives the recipe, which is part of the API. */
#pragma once

#include "array/number.h"

typedef struct {
    uint64_t seed;
    QnNumber low, high; /* of [low, high) */
} QnRandom;

/* The whole range of an integer dtype from zero up, and [0, 1) of any other. */
QnRandom qn_random_default(QnDtype dtype);

/* Whether `dtype` can hold the range, and has a value in it. */
bool qn_random_check(const QnRandom *random, QnDtype dtype, GError **error);

void qn_random_fill(const QnRandom *random, QnDtype dtype, uint64_t first, uint64_t count, void *elements);

/* Philox4x32-10, in place. */
void qn_philox(uint32_t counter[4], uint64_t key);
