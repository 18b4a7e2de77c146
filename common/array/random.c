#include "array/random.h"

#include <math.h>
#include <string.h>

__extension__ typedef unsigned __int128 Wide;

void qn_philox(uint32_t counter[4], uint64_t key)
{
    uint32_t c0 = counter[0], c1 = counter[1], c2 = counter[2], c3 = counter[3];
    uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32);
    for (int round = 0; round < 10; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
        uint64_t p0 = (uint64_t)0xD2511F53 * c0, p1 = (uint64_t)0xCD9E8D57 * c2;
        c0 = (uint32_t)(p1 >> 32) ^ c1 ^ k0;
        c1 = (uint32_t)p1;
        c2 = (uint32_t)(p0 >> 32) ^ c3 ^ k1;
        c3 = (uint32_t)p0;
    }
    counter[0] = c0, counter[1] = c1, counter[2] = c2, counter[3] = c3;
}

/* The high end of uint64's range is the one bound that is not an integer of ours. */
static QnInteger integer_bound(QnNumber number)
{
    return number.is_real ? (QnInteger)number.real : number.integer;
}

QnRandom qn_random_default(QnDtype dtype)
{
    const QnDtypeInfo *info = &qn_dtypes[dtype];
    size_t bits = dtype == QN_BOOL ? 1 : 8 * info->size_bytes - (info->class == QN_CLASS_SIGNED);
    return (QnRandom){.high = qn_number_from_integer((QnInteger)1 << (qn_dtype_is_float(dtype) ? 0 : bits))};
}

static double nearest(QnDtype dtype, double value)
{
    if (qn_dtypes[dtype].size_bytes == 2)
        return qn_half_to_real(dtype, qn_half_from_real(dtype, value));
    return dtype == QN_FLOAT32 ? (float)value : value;
}

/* The next value of a float dtype after `value`, which is one, going up or down. */
static double neighbour(QnDtype dtype, double value, bool up)
{
    if (dtype == QN_FLOAT64)
        return nextafter(value, up ? INFINITY : -INFINITY);
    if (dtype == QN_FLOAT32)
        return nextafterf((float)value, up ? INFINITY : -INFINITY);
    if (value == 0)
        return qn_half_to_real(dtype, up ? 1 : 0x8001);
    return qn_half_to_real(dtype, qn_half_from_real(dtype, value) + (up == (value > 0) ? 1 : -1));
}

/* The least and greatest values of a float dtype within the range: rounding must not leave it. */
static void float_limits(const QnRandom *random, QnDtype dtype, double *least, double *greatest)
{
    double low = qn_number_real(random->low), high = qn_number_real(random->high);
    *least = nearest(dtype, low);
    *greatest = nearest(dtype, high);
    if (*least < low)
        *least = neighbour(dtype, *least, true);
    if (*greatest >= high)
        *greatest = neighbour(dtype, *greatest, false);
}

bool qn_random_check(const QnRandom *random, QnDtype dtype, GError **error)
{
    QnNumber last = random->high;
    if (!qn_dtype_is_float(dtype) && (!last.is_real || last.real == 0x1p64))
        last = qn_number_from_integer(integer_bound(last) - 1);
    char element[QN_MAX_ELEMENT_BYTES];
    if (!qn_number_store(random->low, dtype, element, QN_INVALID_JOB, error))
        return qn_fail_at(error, "/low");
    if (!qn_number_store(last, dtype, element, QN_INVALID_JOB, error)) {
        if (!qn_dtype_is_float(dtype) && !last.is_real)
            g_prefix_error(error, "values reach high - 1, and ");
        return qn_fail_at(error, "/high");
    }
    if (!isfinite(qn_number_real(random->high) - qn_number_real(random->low)))
        return qn_fail(error, QN_INVALID_JOB, "high - low must be finite");

    bool has_values;
    if (!qn_dtype_is_float(dtype)) {
        has_values = integer_bound(random->low) <= integer_bound(last);
    } else {
        double least, greatest;
        float_limits(random, qn_dtypes[dtype].real, &least, &greatest);
        has_values = least <= greatest;
    }
    return has_values || qn_fail(error, QN_INVALID_JOB, "no %s lies in [low, high); high must be above low",
                                 qn_dtypes[dtype].name);
}

/* Two draws: the second is for the imaginary half of a complex number. */
static void draw(uint64_t seed, uint64_t index, uint64_t bits[2])
{
    uint32_t words[4] = {(uint32_t)index, (uint32_t)(index >> 32)};
    qn_philox(words, seed);
    bits[0] = (uint64_t)words[0] << 32 | words[1];
    bits[1] = (uint64_t)words[2] << 32 | words[3];
}

static void fill_integers(const QnRandom *random, size_t size, uint64_t first, uint64_t count, char *out)
{
    QnInteger low = integer_bound(random->low);
    Wide span = (Wide)(integer_bound(random->high) - low);
    for (uint64_t i = first, bits[2]; i < first + count; i++, out += size) {
        draw(random->seed, i, bits);
        uint64_t value = (uint64_t)low + (uint64_t)(bits[0] * span >> 64);
        memcpy(out, &value, size);
    }
}

static void fill_floats(const QnRandom *random, QnDtype dtype, uint64_t first, uint64_t count, void *out)
{
    QnDtype real = qn_dtypes[dtype].real;
    double low = qn_number_real(random->low), span = qn_number_real(random->high) - low, least, greatest;
    float_limits(random, real, &least, &greatest);
    for (uint64_t i = first, at = 0, bits[2]; i < first + count; i++) {
        draw(random->seed, i, bits);
        for (int half = 0; half < (real == dtype ? 1 : 2); half++, at++) {
            double value = low + span * ((double)(bits[half] >> 11) * 0x1p-53);
            value = CLAMP(value, least, greatest);
            if (real == QN_FLOAT64)
                ((double *)out)[at] = value;
            else if (real == QN_FLOAT32)
                ((float *)out)[at] = (float)value;
            else
                ((uint16_t *)out)[at] = qn_half_from_real(real, value);
        }
    }
}

void qn_random_fill(const QnRandom *random, QnDtype dtype, uint64_t first, uint64_t count, void *elements)
{
    if (qn_dtype_is_float(dtype))
        fill_floats(random, dtype, first, count, elements);
    else
        fill_integers(random, qn_dtypes[dtype].size_bytes, first, count, elements);
}
