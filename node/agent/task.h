/* One attempt at a job, as its agent holds it, and what the agent tells the gateway about it. */
#pragma once

#include "wire/transport.h"

typedef struct QnTask QnTask;

typedef struct {
    QnTask *task;
    GBytes *artifact;                                   /* if its worker may not have the program yet */
    void (*on_news)(QnTask *task, const GError *error); /* set while it is being compiled */
} QnTaskProgram;

struct QnTask {
    QnTransport *transport;
    uint64_t ticket;
    QnArena *arena;
    QnOrder order;

    /* Kept by the supply. */
    bool is_reserved;
    QnBlob **uploads; /* by need */
    GError *input_fault;
    uint32_t faulty_slot; /* as in QnResult */
    int64_t fetch_ns, fetched_bytes;

    /* Kept by programs.c. */
    QnTaskProgram programs[QN_N_SIDES];
    bool was_compiled;
    int64_t compile_started_us, compile_ns;

    /* Kept by its runner. */
    struct QnRunner *runner;
    bool is_prepared; /* it had its arrays and programs when last looked at */
    bool was_started;
    bool has_reported;       /* more than its log */
    int64_t untold_start_us; /* when it started, until the gateway has been told; else 0 */
    uint64_t n_packets_before_start;
    size_t log_bytes;
};

QnTask *qn_task_new(QnTransport *transport, uint64_t ticket);
void qn_task_free(QnTask *task);

/* Sends STARTED, if that is still owed. */
void qn_task_tell_start(QnTask *task);
/* This and the two below do so first. */
void qn_task_send(QnTask *task, const QnMessage *message);
/* Sends text, up to the limit on a job's log. */
void qn_task_log(QnTask *task, QnBytes text);
/* Sends the result, with the agent's own costs added. */
void qn_task_report(QnTask *task, QnResult result);
