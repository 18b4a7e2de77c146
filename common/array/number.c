#include "array/number.h"

#include <errno.h>
#include <math.h>
#include <string.h>

QnNumber qn_number_from_real(double value)
{
    if (value >= -0x1p63 && value < 0x1p64 && value == floor(value) && !(value == 0 && signbit(value)))
        return (QnNumber){.integer = value < 0 ? (QnInteger)(int64_t)value : (QnInteger)(uint64_t)value};
    return (QnNumber){.is_real = true, .real = value};
}

const char *qn_number_scan(const char *text, QnNumber *number)
{
    bool negative = *text == '-';
    const char *digits = text + (negative || *text == '+');
    if (!g_ascii_isdigit(*digits) && *digits != '.' && !g_str_has_prefix(digits, "NaN") &&
        !g_str_has_prefix(digits, "Infinity"))
        return NULL;

    char *real_end, *integer_end;
    double real = g_ascii_strtod(text, &real_end);
    if (real_end == text || (errno == ERANGE && isinf(real)))
        return NULL;
    errno = 0;
    bool is_hex = digits[0] == '0' && g_ascii_tolower(digits[1]) == 'x';
    QnInteger integer = g_ascii_strtoull(digits, &integer_end, is_hex ? 16 : 10);
    if (integer_end == real_end && errno == 0)
        *number = qn_number_from_integer(negative ? -integer : integer);
    else
        *number = qn_number_from_real(real);
    return real_end;
}

/* Several times as fast as printf, which shows in arrays as JSON. */
static void format_integer(QnInteger value, char *text)
{
    char digits[QN_NUMBER_TEXT_BYTES], *first = digits + sizeof digits;
    uint64_t rest = (uint64_t)(value < 0 ? -value : value);
    *--first = '\0';
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--first = '-';
    memcpy(text, first, (size_t)(digits + sizeof digits - first));
}

const char *qn_number_format(QnNumber number, char text[QN_NUMBER_TEXT_BYTES])
{
    if (!number.is_real) {
        format_integer(number.integer, text);
    } else if (isnan(number.real)) {
        g_strlcpy(text, "NaN", QN_NUMBER_TEXT_BYTES);
    } else if (isinf(number.real)) {
        g_strlcpy(text, number.real < 0 ? "-Infinity" : "Infinity", QN_NUMBER_TEXT_BYTES);
    } else if (number.real == 0) {
        g_strlcpy(text, signbit(number.real) ? "-0.0" : "0", QN_NUMBER_TEXT_BYTES);
    } else {
        g_ascii_formatd(text, QN_NUMBER_TEXT_BYTES, "%.15g", number.real);
        if (g_ascii_strtod(text, NULL) != number.real)
            g_ascii_formatd(text, QN_NUMBER_TEXT_BYTES, "%.17g", number.real);
    }
    return text;
}

typedef struct {
    int fraction_bits, bias;
    uint16_t infinity;
} HalfFormat;

static HalfFormat half_format(QnDtype dtype)
{
    return dtype == QN_FLOAT16 ? (HalfFormat){10, 15, 0x7c00} : (HalfFormat){7, 127, 0x7f80};
}

uint16_t qn_half_from_real(QnDtype dtype, double value)
{
    HalfFormat format = half_format(dtype);
    uint16_t sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value))
        return format.infinity | 1 << (format.fraction_bits - 1);
    if (isinf(value) || value == 0)
        return sign | (value == 0 ? 0 : format.infinity);
    /* Rounds once, straight from the double. A significand that rounds up carries into the exponent. */
    int exponent = MAX(ilogb(value), 1 - format.bias);
    int significand = (int)nearbyint(ldexp(fabs(value), format.fraction_bits - exponent));
    int bits = ((exponent + format.bias - 1) << format.fraction_bits) + significand;
    return sign | MIN(bits, format.infinity);
}

double qn_half_to_real(QnDtype dtype, uint16_t bits)
{
    HalfFormat format = half_format(dtype);
    int magnitude = bits & 0x7fff, one = 1 << format.fraction_bits, exponent = magnitude / one;
    if (magnitude > format.infinity)
        return NAN;
    double value = magnitude == format.infinity
                       ? INFINITY
                       : ldexp(magnitude % one + (exponent ? one : 0),
                               MAX(exponent, 1) - format.bias - format.fraction_bits);
    return bits & 0x8000 ? -value : value;
}

static bool store_float(QnNumber number, QnDtype dtype, void *element)
{
    double value = qn_number_real(number), stored = value;
    if (dtype == QN_FLOAT64) {
        memcpy(element, &value, sizeof value);
    } else if (dtype == QN_FLOAT32) {
        float single = (float)value;
        memcpy(element, &single, sizeof single);
        stored = single;
    } else {
        uint16_t bits = qn_half_from_real(dtype, value);
        memcpy(element, &bits, sizeof bits);
        stored = qn_half_to_real(dtype, bits);
    }
    return !isinf(stored) || isinf(value);
}

static bool store_integer(QnNumber number, const QnDtypeInfo *info, void *element, QnCode code,
                          GError **error)
{
    QnInteger count = info->class == QN_CLASS_BOOL ? 2 : (QnInteger)1 << (8 * info->size_bytes);
    QnInteger low = info->class == QN_CLASS_SIGNED ? -count / 2 : 0, high = low + count - 1;
    if (number.is_real && number.real == 0)
        number = qn_number_from_integer(0);
    if (!number.is_real && number.integer >= low && number.integer <= high) {
        memcpy(element, &number.integer, info->size_bytes);
        return true;
    }

    char text[3][QN_NUMBER_TEXT_BYTES];
    qn_number_format(number, text[0]);
    if (number.is_real && number.real != floor(number.real))
        return qn_fail(error, code, "%s is not a whole number, which %s needs", text[0], info->name);
    return qn_fail(error, code, "%s is out of range for %s, which holds %s to %s", text[0], info->name,
                   qn_number_format(qn_number_from_integer(low), text[1]),
                   qn_number_format(qn_number_from_integer(high), text[2]));
}

bool qn_number_store(QnNumber number, QnDtype dtype, void *element, QnCode code, GError **error)
{
    const QnDtypeInfo *info = &qn_dtypes[dtype];
    if (info->class == QN_CLASS_COMPLEX)
        memset(element, 0, info->size_bytes);
    else if (info->class != QN_CLASS_FLOAT)
        return store_integer(number, info, element, code, error);

    char text[QN_NUMBER_TEXT_BYTES];
    return store_float(number, info->real, element) ||
           qn_fail(error, code, "%s is out of range for %s", qn_number_format(number, text), info->name);
}

QnNumber qn_number_load(QnDtype dtype, const void *element)
{
    const QnDtypeInfo *info = &qn_dtypes[qn_dtypes[dtype].real];
    union {
        uint64_t bits;
        float float32;
        double float64;
    } value = {0};
    memcpy(&value, element, info->size_bytes);

    if (info->class == QN_CLASS_BOOL)
        return qn_number_from_integer(value.bits != 0);
    if (info->class == QN_CLASS_UNSIGNED)
        return qn_number_from_integer(value.bits);
    if (info->class == QN_CLASS_SIGNED) {
        uint64_t sign = (uint64_t)1 << (8 * info->size_bytes - 1);
        return qn_number_from_integer((int64_t)((value.bits ^ sign) - sign));
    }
    if (info->size_bytes == 2)
        return qn_number_from_real(qn_half_to_real(dtype, (uint16_t)value.bits));
    return qn_number_from_real(info->size_bytes == 4 ? value.float32 : value.float64);
}
