#include "jobs/order.h"

#include "datasets/slices.h"

#include <math.h>
#include <string.h>

static QnBytes view(GBytes *bytes)
{
    return (QnBytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

int64_t qn_order_send(QnCluster *cluster, uint64_t ticket, const QnJob *job, QnOrder order)
{
    g_autofree QnNeed *needs = g_new(QnNeed, job->n_buffers);
    g_autoptr(GBytes) coded_job = qn_encode(qn_code_job, job);
    order.timeout_ms = (uint32_t)ceil(job->timeout_s * 1000);
    for (QnSide side = 0; side < QN_N_SIDES; side++)
        if (qn_job_program(job, side))
            order.programs[side] = qn_job_program(job, side)->digest;
    order.job = view(coded_job);
    order.footprint = qn_job_footprint(job);
    order.needs.items = needs;
    int64_t sent_bytes = 0;
    for (uint32_t i = 0; i < job->n_buffers && !order.dry_run; i++) {
        const QnBuffer *buffer = &job->buffers[i];
        if (qn_buffer_travels_apart(buffer))
            needs[order.needs.count++] = (QnNeed){i, buffer->block, qn_array_size_bytes(&buffer->array)};
        else if (buffer->is_used)
            sent_bytes += (int64_t)buffer->array.bytes.size_bytes;
    }
    qn_cluster_send_coded(cluster, (QnMessage){.type = QN_MESSAGE_RUN, .ticket = ticket}, qn_code_order,
                          &order);
    return sent_bytes;
}

static bool supply_program(QnCluster *cluster, const QnJob *job, uint64_t ticket, uint64_t slot)
{
    uint64_t side = slot - QN_FIRST_PROGRAM_SLOT;
    const QnProgram *program = side < QN_N_SIDES ? qn_job_program(job, (QnSide)side) : NULL;
    if (program)
        qn_cluster_send_coded(cluster, (QnMessage){.type = QN_MESSAGE_COMPILE, .ticket = ticket},
                              qn_code_program, program);
    return program;
}

bool qn_order_supply(const QnSupplier *supplier, QnRecord *record, const QnJob *job, const QnMessage *message,
                     GError **error)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    QnNeed need = {0};
    bool is_read = qn_decode(qn_code_need, message->body, arena, &need);
    if (is_read && supply_program(supplier->cluster, job, message->ticket, need.slot))
        return true;
    if (!is_read || need.slot >= job->n_buffers)
        return qn_fail(error, QN_INTERNAL, "the node asked for an array that the job does not have");
    const QnBuffer *buffer = &job->buffers[need.slot];
    record->network_bytes += (int64_t)qn_array_size_bytes(&buffer->array);
    if (record->job->buffers[need.slot].source == QN_SOURCE_BLOCK) {
        QnVersion *version = qn_catalog_find_id(supplier->catalog, buffer->block);
        return (version->whole ? qn_slices_send(version, supplier->cluster, supplier->background,
                                                message->ticket, need.slot, error)
                               : qn_version_send(version, message->ticket, need.slot, error)) ||
               qn_fail_at(error, "/buffers/%s", buffer->name);
    }
    QnMessage input = {.type = QN_MESSAGE_INPUT, .ticket = message->ticket};
    if (buffer->array.bytes.blob)
        input.attachment = buffer->array.bytes;
    qn_cluster_send_coded(supplier->cluster, input, qn_code_slot_array,
                          &(QnSlotArray){need.slot, buffer->block, buffer->array});
    return true;
}

static void explain_lost_input(const QnRecord *record, QnResult *result, QnArena *arena)
{
    const QnBuffer *buffer = &record->job->buffers[result->slot - 1];
    result->pointer = qn_arena_printf(arena, "/buffers/%s", buffer->name);
    if (result->code == QN_INPUT_FAILED && buffer->source == QN_SOURCE_BLOCK) {
        g_autoptr(GError) error = NULL;
        qn_version_fail_damaged(qn_record_version(record, buffer), &error);
        result->detail = qn_arena_text(arena, error->message);
    }
}

static void explain_fault(const QnJob *job, QnResult *result, QnArena *arena)
{
    g_autoptr(GString) names = g_string_new("");
    for (const QnBuffer *buffer = job->buffers; buffer < job->buffers + job->n_buffers; buffer++)
        if (buffer->is_used && buffer->is_read_only && buffer->source == QN_SOURCE_BLOCK)
            g_string_append_printf(names, "%s\"%s\"", names->len ? ", " : "", buffer->name);
    if (names->len)
        result->detail = qn_arena_printf(arena, "%s; a write to a read_only buffer (%s) has that effect",
                                         result->detail, names->str);
}

QnResult qn_order_read_result(const QnRecord *record, const QnMessage *message, QnArena *arena)
{
    QnResult result = qn_message_read_result(message, arena);
    if (result.slot > 0 && result.slot <= record->job->n_buffers)
        explain_lost_input(record, &result, arena);
    else if (result.code == QN_KERNEL_FAULT && result.detail && strstr(result.detail, "SIGSEGV"))
        explain_fault(record->job, &result, arena);
    return result;
}
