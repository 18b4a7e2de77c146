/* Combining arrays element by element, as NumPy's add, minimum and maximum do: integers wrap, NaN spreads,
 * and the sum of bools is their "or". */
#pragma once

#include "array/number.h"

typedef enum { QN_REDUCE_SUM, QN_REDUCE_MIN, QN_REDUCE_MAX, QN_N_REDUCTIONS } QnReduction;

/* It ends with NULL. */
extern const char *const qn_reduction_names[QN_N_REDUCTIONS + 1];

/* Complex numbers have only their sum. */
void qn_reduce_identity(QnReduction reduction, QnDtype dtype, void *element);
void qn_reduce(QnReduction reduction, QnDtype dtype, void *into, const void *from, size_t count);
