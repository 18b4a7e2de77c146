#include "task.h"

enum { MAX_LOG_BYTES = 1 << 20 };

QnTask *qn_task_new(QnTransport *transport, uint64_t ticket)
{
    QnArena *arena = qn_arena_new();
    QnTask *task = qn_arena_array(arena, QnTask, 1);
    *task = (QnTask){.transport = transport, .ticket = ticket, .arena = arena};
    return task;
}

void qn_task_free(QnTask *task)
{
    for (QnSide side = 0; side < QN_N_SIDES; side++)
        g_clear_pointer(&task->programs[side].artifact, g_bytes_unref);
    g_clear_error(&task->input_fault);
    qn_arena_free(task->arena);
}

void qn_task_tell_start(QnTask *task)
{
    if (!task->untold_start_us)
        return;
    int64_t elapsed_ns = 1000 * (g_get_monotonic_time() - task->untold_start_us);
    task->untold_start_us = 0;
    task->n_packets_before_start = qn_transport_n_packets(task->transport);
    qn_transport_send(
        task->transport,
        &(QnMessage){.type = QN_MESSAGE_STARTED, .ticket = task->ticket, .elapsed_ns = elapsed_ns});
}

void qn_task_send(QnTask *task, const QnMessage *message)
{
    qn_task_tell_start(task);
    qn_transport_send(task->transport, message);
}

/* Takes over the body. */
static void send_body(QnTask *task, QnMessageType type, GBytes *body)
{
    qn_task_send(task, &(QnMessage){.type = type, .ticket = task->ticket, .body = body});
    g_bytes_unref(body);
}

void qn_task_log(QnTask *task, QnBytes text)
{
    static const char notice[] = "\n[the log was cut here, at its limit of 1 MiB]\n";
    if (task->log_bytes > MAX_LOG_BYTES)
        return;
    send_body(task, QN_MESSAGE_LOG, g_bytes_new(text.data, MIN(text.size, MAX_LOG_BYTES - task->log_bytes)));
    task->log_bytes += text.size;
    if (task->log_bytes > MAX_LOG_BYTES)
        send_body(task, QN_MESSAGE_LOG, g_bytes_new_static(notice, sizeof notice - 1));
}

void qn_task_report(QnTask *task, QnResult result)
{
    result.compile_cached = !task->was_compiled;
    result.costs.compile_ns += task->compile_ns;
    result.costs.stage_in_ns += task->fetch_ns;
    result.costs.fetch_ns = task->fetch_ns;
    result.costs.fetched_bytes = task->fetched_bytes;
    result.slot = task->faulty_slot;
    result.loaded.count = 0;
    send_body(task, QN_MESSAGE_DONE, qn_encode(qn_code_result, &result));
    /* A job that the gateway takes to be running would pay if the next one took the node down. */
    if (task->was_started && qn_transport_n_packets(task->transport) != task->n_packets_before_start)
        qn_transport_flush(task->transport);
}
