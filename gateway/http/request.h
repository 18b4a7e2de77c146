/* One HTTP request, from its headers to its reply. A handler that returns without replying has the request
 * wait, and replies later from the main loop. A request is never freed while it waits. */
#pragma once

#include "datasets/pins.h"
#include "http/turnstile.h"
#include "jobs/jobs.h"

#include <microhttpd.h>

typedef struct {
    QnStore *store;
    QnCluster *cluster;
    QnCatalog *catalog;
    QnPins *pins;
    QnJobs *jobs;
} QnServices;

typedef struct QnRequest QnRequest;

typedef struct {
    const char *method;
    const char *pattern;      /* each * stands for one segment */
    const char *const *query; /* the parameters that it takes */
    bool is_open;             /* it needs no token */
    enum { QN_BODY_NONE, QN_BODY_JOB, QN_BODY_ARRAY, QN_BODY_JSON } body;
    bool (*check)(QnRequest *request, GError **error); /* if set, before a large body is taken in */
    void (*handle)(QnRequest *request);
} QnRoute;

/* What the requests of one server share. */
typedef struct {
    const QnConfig *config;
    QnServices services;
    QnTurnstile turnstile;
    struct QnBackground *background;
    GQueue requests;
    bool must_run; /* the daemon has work that no descriptor announces */
    bool is_stopping;
} QnHttp;

struct QnRequest {
    QnHttp *http;
    struct MHD_Connection *connection;
    QnArena *arena;
    const QnRoute *route;
    const char *segments[3]; /* what the stars stood for */
    struct QnBody *body;
    QnTurn turn; /* to parse its JSON: until the reply, unless the handler leaves sooner */

    /* Set by a handler that waits without end: called when the server stops or the client hangs up. */
    void (*hurry)(void *context);
    void *hurry_context;

    /* Kept by the server. */
    GList link;
    struct MHD_Response *response;
    unsigned status;
    uint64_t discarded_bytes;
    uint64_t recent_bytes; /* of its body, in the last `recent_s` */
    uint32_t recent_s;
    bool is_handled, is_suspended, has_hung_up;
};

/* Each is NULL if it was not sent. */
const char *qn_request_header(const QnRequest *request, const char *name);
const char *qn_request_query(const QnRequest *request, const char *name);
/* The job named by the first segment. False, and a reply, if there is no such job. */
bool qn_request_job(QnRequest *request, int64_t *id);

/* These take over `response`, `text` and `value`. */
void qn_reply(QnRequest *request, unsigned status, struct MHD_Response *response);
void qn_reply_json_text(QnRequest *request, unsigned status, GString *text);
void qn_reply_json(QnRequest *request, unsigned status, json_t *value);
void qn_reply_error(QnRequest *request, const GError *error);
/* 204, once all that has been committed is on disk. */
void qn_reply_when_synced(QnRequest *request);
/* Adds to the reply that has been made. */
void qn_reply_header(QnRequest *request, const char *name, const char *value);

/* Only from within one of the daemon's callbacks. */
void qn_request_suspend(QnRequest *request);
void qn_request_resume(QnRequest *request);
