#include "supply.h"

struct QnSupply {
    QnLedger *ledger;
    GQueue unreserved; /* tasks that wait for room */
};

QnSupply *qn_supply_new(QnLedger *ledger)
{
    return g_memdup2(&(QnSupply){.ledger = ledger}, sizeof(QnSupply));
}

void qn_supply_free(QnSupply *supply)
{
    g_queue_clear(&supply->unreserved);
    g_free(supply);
}

/* Small tasks do not pass a large one, which they could keep waiting for ever. */
static bool reserve(QnSupply *supply, QnTask *task, GError **error)
{
    if (!g_queue_find(&supply->unreserved, task))
        g_queue_push_tail(&supply->unreserved, task);
    if (g_queue_peek_head(&supply->unreserved) != task)
        return false;
    if (!qn_ledger_reserve(supply->ledger, &task->order, error)) {
        if (qn_error_code(*error) == QN_UNAVAILABLE)
            g_clear_error(error);
        return false;
    }
    g_queue_pop_head(&supply->unreserved);
    task->uploads = qn_arena_array(task->arena, QnBlob *, task->order.needs.count);
    task->is_reserved = true;
    return true;
}

static void ask(QnTask *task, const QnNeed *need)
{
    g_autoptr(GBytes) body = qn_encode(qn_code_need, need);
    qn_task_send(task, &(QnMessage){.type = QN_MESSAGE_NEED, .ticket = task->ticket, .body = body});
}

bool qn_supply_gather(QnSupply *supply, QnTask *task, GError **error)
{
    if (task->order.dry_run)
        return true;
    if (task->input_fault) {
        g_propagate_error(error, g_steal_pointer(&task->input_fault));
        return false;
    }
    bool is_new = !task->is_reserved, is_whole = true;
    if (is_new && !reserve(supply, task, error))
        return false;
    for (uint32_t i = 0; i < task->order.needs.count; i++) {
        const QnNeed *need = &task->order.needs.items[i];
        QnBlock *block = qn_ledger_find(supply->ledger, need->block);
        if (block ? block->blob : task->uploads[i])
            continue;
        is_whole = false;
        if (block ? !block->asked_ticket : is_new)
            ask(task, need);
        if (block && !block->asked_ticket)
            block->asked_ticket = task->ticket;
    }
    return is_whole;
}

static bool put_block(QnSupply *supply, int64_t id, const QnExtent *bytes, GError **error)
{
    g_autoptr(QnBlob) shared = qn_extent_share(bytes, error);
    QnBlob *blob = shared ? qn_blob_new_read_only(shared, error) : NULL;
    if (blob)
        qn_ledger_put(supply->ledger, id, bytes->size_bytes, blob);
    return blob;
}

void qn_supply_take(QnSupply *supply, QnTask *task, const QnMessage *message)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    g_autoptr(GError) error = NULL;
    QnSlotArray input;
    if (qn_message_read_array(message, arena, &input, &error)) {
        const QnBlock *block = qn_ledger_find(supply->ledger, input.block);
        if (block && !block->blob)
            put_block(supply, input.block, &input.array.bytes, &error);
    }
    if (!task)
        return;
    task->fetch_ns += message->elapsed_ns;
    task->fetched_bytes += (int64_t)message->attachment.size_bytes;
    if (error && !task->input_fault) {
        task->input_fault = g_steal_pointer(&error);
        task->faulty_slot = 1 + input.slot;
    }
    for (uint32_t i = 0; i < task->order.needs.count && !task->input_fault && !input.block; i++)
        if (task->order.needs.items[i].slot == input.slot)
            task->uploads[i] = qn_extent_hold(input.array.bytes, task->arena).blob;
}

void qn_supply_hand_over(const QnSupply *supply, const QnTask *task, QnChannel *channel)
{
    for (uint32_t i = 0; i < task->order.needs.count; i++) {
        const QnNeed *need = &task->order.needs.items[i];
        QnExtent bytes = {.blob = need->block ? qn_ledger_find(supply->ledger, need->block)->blob
                                              : task->uploads[i],
                          .size_bytes = need->size_bytes};
        qn_channel_send_coded(
            channel, (QnMessage){.type = QN_MESSAGE_INPUT, .attachment = bytes}, qn_code_slot_array,
            &(QnSlotArray){need->slot, need->block, {QN_UINT8, {1, {need->size_bytes}}, bytes}});
    }
}

void qn_supply_keep(QnSupply *supply, const QnTask *task, const QnMessage *message)
{
    const QnNeeds *keeps = &task->order.keeps;
    if (keeps->count == 0)
        return;
    g_autoptr(QnArena) arena = qn_arena_new();
    QnSlotArray output;
    if (!qn_message_read_array(message, arena, &output, NULL) || output.array.bytes.size_bytes == 0)
        return;
    for (const QnNeed *keep = keeps->items; keep < keeps->items + keeps->count; keep++)
        if (keep->slot == output.slot)
            put_block(supply, keep->block, &output.array.bytes, NULL);
}

void qn_supply_settle(QnSupply *supply, const QnTask *task, const QnResult *result)
{
    const QnOrder *order = &task->order;
    if (order->job.size == 0 && result->code == QN_OK)
        qn_ledger_pin(supply->ledger, order->needs.items->block, qn_target_bit(order->target), true);
    for (uint32_t i = 0; i < result->loaded.count && !result->worker_spent; i++)
        qn_ledger_loaded(supply->ledger, result->loaded.items[i].block, order->target);
}

void qn_supply_release(QnSupply *supply, QnTask *task)
{
    g_queue_remove(&supply->unreserved, task);
    if (!task->is_reserved)
        return;
    for (uint32_t i = 0; i < task->order.needs.count; i++) {
        QnBlock *block = qn_ledger_find(supply->ledger, task->order.needs.items[i].block);
        if (block && block->asked_ticket == task->ticket)
            block->asked_ticket = 0;
    }
    qn_ledger_release(supply->ledger, &task->order);
}
