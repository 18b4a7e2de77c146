#include "suggest.h"

#include <string.h>

enum { MAX_COMPARED = 64, MAX_LISTED = 24 };

/* Edits between two names, ignoring case, with a swap of neighbours counted as one. */
static size_t distance(const char *a, const char *b)
{
    size_t n_a = strnlen(a, MAX_COMPARED), n_b = strnlen(b, MAX_COMPARED);
    size_t edits[MAX_COMPARED + 1][MAX_COMPARED + 1];
    for (size_t i = 0; i <= n_a; i++) {
        for (size_t j = 0; j <= n_b; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t best = edits[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            best = MIN(best, MIN(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[n_a][n_b];
}

char *qn_suggest(const char *unknown, const char *const *known)
{
    if (!known[0])
        return g_strdup("there are none");

    const char *nearest = NULL;
    size_t own_length = strlen(unknown), least = MAX(2, own_length / 3 + 1) + 1;
    for (const char *const *name = known; *name; name++) {
        size_t edits = distance(unknown, *name);
        size_t length = MAX(own_length, strlen(*name));
        if (edits < least && (2 * edits < length || (edits == 1 && length == 2))) {
            least = edits;
            nearest = *name;
        }
    }
    if (nearest)
        return g_strdup_printf("did you mean \"%s\"?", nearest);

    GString *text = g_string_new("expected one of: ");
    for (size_t i = 0; known[i] && i <= MAX_LISTED; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", i < MAX_LISTED ? known[i] : "...");
    return g_string_free(text, FALSE);
}
