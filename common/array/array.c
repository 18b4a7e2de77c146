#include "array/array.h"

#include <string.h>

bool qn_shape_fits(const QnShape *shape, QnDtype dtype)
{
    uint64_t size_bytes = qn_dtypes[dtype].size_bytes;
    for (uint32_t i = 0; i < shape->n_dims; i++)
        if (!g_uint64_checked_mul(&size_bytes, size_bytes, MAX(shape->dims[i], 1)))
            return false;
    return size_bytes <= QN_MAX_ARRAY_BYTES;
}

uint64_t qn_shape_count(const QnShape *shape)
{
    uint64_t count = 1;
    for (uint32_t i = 0; i < shape->n_dims; i++)
        count *= shape->dims[i];
    return count;
}

bool qn_shape_equal(const QnShape *a, const QnShape *b)
{
    return a->n_dims == b->n_dims && memcmp(a->dims, b->dims, a->n_dims * sizeof a->dims[0]) == 0;
}

char *qn_shape_format(const QnShape *shape)
{
    GString *text = g_string_new("[");
    for (uint32_t i = 0; i < shape->n_dims; i++)
        g_string_append_printf(text, "%s%" G_GUINT64_FORMAT, i ? "," : "", shape->dims[i]);
    return g_string_free(g_string_append_c(text, ']'), FALSE);
}
