#include "programs.h"

static GBytes *key_of(const QnTask *task, QnSide side)
{
    return g_bytes_new(&task->order.programs[side], sizeof(QnDigest));
}

static bool is_compiling(const QnTask *task)
{
    return task->programs[QN_SIDE_DEVICE].on_news || task->programs[QN_SIDE_HOST].on_news;
}

static void on_compiled(GBytes *artifact, const GError *error, void *context)
{
    QnTaskProgram *program = context;
    QnTask *task = program->task;
    QnProgramNews on_news = program->on_news;
    program->on_news = NULL;
    if (!is_compiling(task) || !artifact)
        task->compile_ns += 1000 * (g_get_monotonic_time() - task->compile_started_us);
    g_autoptr(GError) fault = artifact ? NULL : g_error_copy(error);
    if (artifact)
        program->artifact = g_bytes_ref(artifact);
    else
        qn_fail_at_key(&fault, qn_program_keys[program - task->programs]);
    on_news(task, fault);
}

/* A host program is compiled for the node's CPU, whichever worker is to run it. */
static const QnTargetInfo *target_for(QnSide side, const QnInventory *inventory, const QnSeat *seat)
{
    return side == QN_SIDE_HOST ? qn_inventory_host(inventory) : seat->target;
}

static void compile(QnTask *task, QnSide side, QnCompiler *compiler, const QnTargetInfo *target,
                    QnProgramNews on_news)
{
    bool is_first = !is_compiling(task);
    task->programs[side] = (QnTaskProgram){.task = task, .on_news = on_news};
    task->was_compiled = true;
    if (!qn_compiler_request(compiler, &task->order.programs[side], target, on_compiled,
                             &task->programs[side])) {
        g_autoptr(GBytes) body = qn_encode(qn_code_need, &(QnNeed){.slot = QN_FIRST_PROGRAM_SLOT + side});
        qn_task_send(task, &(QnMessage){.type = QN_MESSAGE_NEED, .ticket = task->ticket, .body = body});
    }
    if (is_first) {
        task->compile_started_us = g_get_monotonic_time();
        qn_task_send(task, &(QnMessage){.type = QN_MESSAGE_COMPILING, .ticket = task->ticket});
    }
}

bool qn_programs_obtain(QnTask *task, QnCompiler *compiler, const QnInventory *inventory, const QnSeat *seat,
                        QnProgramNews on_news)
{
    for (QnSide side = 0; side < QN_N_SIDES; side++) {
        QnTaskProgram *program = &task->programs[side];
        if (program->on_news || program->artifact || !qn_digest_is_set(&task->order.programs[side]))
            continue;
        g_autoptr(GBytes) key = key_of(task, side);
        const QnTargetInfo *target = target_for(side, inventory, seat);
        if (!(seat->programs && g_hash_table_contains(seat->programs, key)) &&
            !(program->artifact = qn_compiler_look_up(compiler, &task->order.programs[side], target)))
            compile(task, side, compiler, target, on_news);
    }
    return !is_compiling(task);
}

void qn_programs_hand_over(const QnTask *task, QnSeat *seat)
{
    for (QnSide side = 0; side < QN_N_SIDES; side++)
        if (task->programs[side].artifact && g_hash_table_add(seat->programs, key_of(task, side)))
            qn_channel_send(qn_child_channel(seat->child),
                            &(QnMessage){.type = QN_MESSAGE_ARTIFACT, .body = task->programs[side].artifact});
}

void qn_programs_withdraw(QnTask *task, QnCompiler *compiler)
{
    for (QnSide side = 0; side < QN_N_SIDES; side++)
        if (task->programs[side].on_news)
            qn_compiler_withdraw(compiler, &task->programs[side]);
}
