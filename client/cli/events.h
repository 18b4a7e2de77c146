/* Follows a job's server-sent events, across broken connections and restarts of the gateway. */
#pragma once

#include "service.h"

#include <stdint.h>

/* Borrowed for the length of the call that is given it. */
typedef struct {
    uint64_t id;
    const char *type;
    const QnDocument *data;
} QnEvent;

typedef struct {
    void (*on_event)(const QnEvent *event, void *context);
    /* Once for each outage, before the first try to reconnect. */
    void (*on_outage)(const char *reason, void *context);
    void *context;
} QnListener;

/* Tells `listener` of each event once, and returns the finished job. Fails on an interrupt, a refusal or
 * an outage that lasts. */
QnDocument *qn_events_follow(QnService *service, const char *id, const QnListener *listener, GError **error);
