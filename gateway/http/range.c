#include "http/range.h"

#include <glib.h>
#include <string.h>

bool qn_range_read(const char *range, uint64_t *first, uint64_t *end)
{
    if (!range || !g_regex_match_simple("^bytes=([0-9]+-[0-9]*|-[0-9]+)$", range, G_REGEX_RAW, 0))
        return false;
    const char *low = strchr(range, '=') + 1, *high = strchr(range, '-') + 1;
    uint64_t from = *low == '-' ? 0 : g_ascii_strtoull(low, NULL, 10),
             to = *high ? g_ascii_strtoull(high, NULL, 10) : UINT64_MAX;
    if (to < from)
        return false;
    *first = *low == '-' ? *end - MIN(to, *end) : from;
    *end = *low == '-' || to >= *end ? *end : to + 1;
    return true;
}
