/* One attempt at a job, as its agent holds it, and what the agent tells the gateway about it. */
#pragma once

#include "wire/transport.h"

typedef struct {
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

    /* Kept by its runner. */
    struct QnRunner *runner;
    GBytes *artifact; /* if its worker may not have the program yet */
    bool is_compiling, was_compiled, was_started;
    bool has_reported; /* more than its log */
    int64_t compile_started_us, compile_ns;
    int64_t untold_start_us; /* when it started, until the gateway has been told; else 0 */
    size_t log_bytes;
} QnTask;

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
