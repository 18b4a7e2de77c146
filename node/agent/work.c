#include "work.h"

#include "runner.h"

struct QnWork {
    QnWorkshop workshop;
    QnTransport *transport;
    GPtrArray *runners; /* two for each device: dry runs have their own, and wait for no job */
    QnHome *homes;      /* by device */
    guint advance_soon;
};

static void advance(QnWork *work)
{
    for (guint i = 0; i < work->runners->len; i++)
        qn_runner_advance(work->runners->pdata[i]);
}

static gboolean on_idle(void *context)
{
    QnWork *work = context;
    work->advance_soon = 0;
    advance(work);
    return G_SOURCE_REMOVE;
}

static void on_release(void *context)
{
    QnWork *work = context;
    bool any_waits = false;
    for (guint i = 0; i < work->runners->len; i++)
        any_waits |= qn_runner_has_waiting(work->runners->pdata[i]);
    if (any_waits && !work->advance_soon)
        work->advance_soon = g_idle_add_full(G_PRIORITY_DEFAULT, on_idle, work, NULL);
}

static void on_block_change(const QnBlockState *state, void *context)
{
    g_autoptr(GBytes) body = qn_encode(qn_code_block_state, state);
    qn_transport_send(((QnWork *)context)->transport, &(QnMessage){.type = QN_MESSAGE_BLOCK, .body = body});
}

static QnRunner *runner_of(const QnWork *work, uint32_t target, bool dry_run)
{
    return work->runners->pdata[2 * work->workshop.inventory->targets[target].device + dry_run];
}

static void on_unload(int64_t id, uint32_t target, void *context)
{
    const QnWork *work = context;
    qn_runner_unload(runner_of(work, target, false), id, work->workshop.inventory->targets[target].backend);
}

QnWork *qn_work_new(const QnHome *home, const QnInventory *inventory, QnCompiler *compiler,
                    QnTransport *transport)
{
    QnWork *work = g_new(QnWork, 1);
    QnLedger *ledger = qn_ledger_new(inventory, (QnLedgerOwner){on_block_change, on_unload, work});
    *work = (QnWork){.workshop = {inventory, compiler, ledger, qn_supply_new(ledger), on_release, work},
                     .transport = transport,
                     .runners = g_ptr_array_new_with_free_func((GDestroyNotify)qn_runner_free),
                     .homes = g_new(QnHome, inventory->n_targets)};
    uint32_t n_coprocessors = 0;
    for (const QnTargetInfo *target = inventory->targets; target < inventory->targets + inventory->n_targets;
         target++) {
        if (work->runners->len > 2 * target->device)
            continue;
        QnHome *own = &work->homes[target->device];
        *own = *home;
        if (target->backend == QN_BACKEND_OFFLOAD)
            own->cores = &home->share->device_cores[++n_coprocessors];
        else if (target->info.kind == QN_KIND_CPU)
            own->cores = &home->share->device_cores[0];
        g_ptr_array_add(work->runners, qn_runner_new(&work->workshop, own, false));
        g_ptr_array_add(work->runners, qn_runner_new(&work->workshop, own, true));
    }
    return work;
}

void qn_work_free(QnWork *work)
{
    g_clear_handle_id(&work->advance_soon, g_source_remove);
    g_ptr_array_unref(work->runners);
    qn_supply_free(work->workshop.supply);
    qn_ledger_free(work->workshop.ledger);
    g_free(work->homes);
    g_free(work);
}

static void take_order(QnWork *work, const QnMessage *message)
{
    QnTask *task = qn_task_new(work->transport, message->ticket);
    if (!qn_decode(qn_code_order, message->body, task->arena, &task->order) ||
        task->order.target >= work->workshop.inventory->n_targets)
        g_error("the gateway sent a malformed order");
    qn_runner_add(runner_of(work, task->order.target, task->order.dry_run), task);
}

static void take_block_news(QnWork *work, const QnMessage *message)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    QnBlockState block = {0};
    qn_decode(qn_code_block_state, message->body, arena, &block);
    if (message->type == QN_MESSAGE_FORGET)
        qn_ledger_forget(work->workshop.ledger, block.id);
    else
        qn_ledger_pin(work->workshop.ledger, block.id, block.pinned, false);
}

void qn_work_handle(QnWork *work, const QnMessage *message)
{
    QnTask *task = NULL;
    for (guint i = 0; i < work->runners->len && !task; i++)
        task = qn_runner_find(work->runners->pdata[i], message->ticket);
    if (message->type == QN_MESSAGE_RUN) {
        take_order(work, message);
    } else if (message->type == QN_MESSAGE_INPUT) {
        qn_supply_take(work->workshop.supply, task, message);
        advance(work);
    } else if (message->type == QN_MESSAGE_COMPILE) {
        qn_compiler_supply(work->workshop.compiler, message->body);
    } else if (message->type == QN_MESSAGE_FORGET || message->type == QN_MESSAGE_UNPIN) {
        take_block_news(work, message);
    } else if (task) {
        qn_runner_handle(task, message);
    }
}
