#include "array/reduce.h"

#include <math.h>
#include <string.h>

const char *const qn_reduction_names[QN_N_REDUCTIONS + 1] = {"sum", "min", "max"};

void qn_reduce_identity(QnReduction reduction, QnDtype dtype, void *element)
{
    const QnDtypeInfo *info = &qn_dtypes[dtype];
    bool is_min = reduction == QN_REDUCE_MIN, is_signed = info->class == QN_CLASS_SIGNED;
    QnInteger limit =
        (QnInteger)1 << (info->class == QN_CLASS_BOOL ? 1 : 8 * MIN(info->size_bytes, 8) - is_signed);
    QnNumber identity = reduction == QN_REDUCE_SUM ? qn_number_from_integer(0)
                        : qn_dtype_is_float(dtype)
                            ? qn_number_from_real(is_min ? INFINITY : -INFINITY)
                            : qn_number_from_integer(is_min ? limit - 1 : -limit * is_signed);
    qn_number_store(identity, dtype, element, QN_INTERNAL, NULL);
}

typedef void (*Reducer)(QnReduction reduction, void *into, const void *from, size_t count);

/* Sums are made in `sum_type`, in which overflow is defined. */
#define DEFINE_REDUCER(name, type, sum_type)                                                                   \
    static void name(QnReduction reduction, void *into, const void *from, size_t count)                        \
    {                                                                                                          \
        for (size_t i = 0; i < count; i++) {                                                                   \
            type kept = ((type *)into)[i], other = ((const type *)from)[i];                                    \
            bool is_better = reduction == QN_REDUCE_MIN ? other < kept : other > kept;                         \
            ((type *)into)[i] = reduction == QN_REDUCE_SUM          ? (type)((sum_type)kept + (sum_type)other) \
                                : is_better || isnan((double)other) ? other                                    \
                                                                    : kept;                                    \
        }                                                                                                      \
    }

DEFINE_REDUCER(reduce_int8, int8_t, uint8_t)
DEFINE_REDUCER(reduce_int16, int16_t, uint16_t)
DEFINE_REDUCER(reduce_int32, int32_t, uint32_t)
DEFINE_REDUCER(reduce_int64, int64_t, uint64_t)
DEFINE_REDUCER(reduce_uint8, uint8_t, uint8_t)
DEFINE_REDUCER(reduce_uint16, uint16_t, uint16_t)
DEFINE_REDUCER(reduce_uint32, uint32_t, uint32_t)
DEFINE_REDUCER(reduce_uint64, uint64_t, uint64_t)
DEFINE_REDUCER(reduce_float32, float, float)
DEFINE_REDUCER(reduce_float64, double, double)

static void reduce_halves(QnReduction reduction, QnDtype dtype, uint16_t *into, const uint16_t *from,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double kept = qn_half_to_real(dtype, into[i]), other = qn_half_to_real(dtype, from[i]);
        reduce_float64(reduction, &kept, &other, 1);
        into[i] = qn_half_from_real(dtype, kept);
    }
}

void qn_reduce(QnReduction reduction, QnDtype dtype, void *into, const void *from, size_t count)
{
    static const Reducer reducers[QN_N_DTYPES] = {
        [QN_BOOL] = reduce_uint8,      [QN_INT8] = reduce_int8,      [QN_INT16] = reduce_int16,
        [QN_INT32] = reduce_int32,     [QN_INT64] = reduce_int64,    [QN_UINT8] = reduce_uint8,
        [QN_UINT16] = reduce_uint16,   [QN_UINT32] = reduce_uint32,  [QN_UINT64] = reduce_uint64,
        [QN_FLOAT32] = reduce_float32, [QN_FLOAT64] = reduce_float64};
    QnDtype real = qn_dtypes[dtype].real;
    if (dtype == QN_BOOL && reduction == QN_REDUCE_SUM)
        reduction = QN_REDUCE_MAX;
    if (reducers[real])
        reducers[real](reduction, into, from, real == dtype ? count : 2 * count);
    else
        reduce_halves(reduction, dtype, into, from, count);
}
