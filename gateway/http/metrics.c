#include "http/metrics.h"

typedef struct {
    const QnRoute *route; /* NULL if none matched */
    unsigned status;
    uint64_t count;
} Replies;

static GArray *replies;

void qn_metrics_count_request(const QnRequest *request)
{
    if (!request->status)
        return;
    if (!replies)
        replies = g_array_new(FALSE, FALSE, sizeof(Replies));
    for (guint i = 0; i < replies->len; i++) {
        Replies *known = &g_array_index(replies, Replies, i);
        if (known->route == request->route && known->status == request->status) {
            known->count++;
            return;
        }
    }
    g_array_append_vals(replies, &(Replies){request->route, request->status, 1}, 1);
}
