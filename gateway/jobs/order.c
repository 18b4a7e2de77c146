#include "jobs/order.h"

#include <math.h>

static void send_coded(QnCluster *cluster, QnMessage message, QnCoder coder, const void *value)
{
    g_autoptr(GBytes) body = qn_encode(coder, value);
    message.body = body;
    qn_cluster_send(cluster, message);
}

static QnBytes view(GBytes *bytes)
{
    return (QnBytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

int64_t qn_order_send(QnCluster *cluster, uint64_t ticket, const QnRecord *record, const QnAction *action,
                      bool dry_run)
{
    const QnJob *job = record->job;
    int64_t sent_bytes = 0;
    for (uint32_t i = 0; i < job->n_buffers && !dry_run; i++) {
        const QnArray *array = &job->buffers[i].array;
        sent_bytes += (int64_t)array->bytes.size_bytes;
        if (array->bytes.blob)
            send_coded(cluster,
                       (QnMessage){.type = QN_MESSAGE_INPUT, .ticket = ticket, .attachment = array->bytes},
                       qn_code_slot_array, &(QnSlotArray){i, *array});
    }

    g_autoptr(GBytes) coded_job = qn_encode(qn_code_job, job);
    g_autoptr(GBytes) program = job->program ? qn_encode(qn_code_program, job->program) : NULL;
    QnOrder order = {
        .target = action->device->first_target + (uint32_t)(action->target - action->device->targets),
        .dry_run = dry_run,
        .is_suspect = record->losses + record->false_starts > 0,
        .timeout_ms = (uint32_t)ceil(job->timeout_s * 1000),
        .job = view(coded_job),
    };
    if (program) {
        order.program = view(program);
        order.program_digest = qn_digest(order.program);
    }
    send_coded(cluster, (QnMessage){.type = QN_MESSAGE_RUN, .ticket = ticket}, qn_code_order, &order);
    return sent_bytes;
}

QnResult qn_order_read_result(const QnMessage *message, QnArena *arena)
{
    QnResult result = {0};
    return qn_decode(qn_code_result, message->body, arena, &result)
               ? result
               : (QnResult){.code = QN_INTERNAL, .detail = "the node sent a malformed result"};
}
