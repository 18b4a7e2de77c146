#include "runner.h"

#include "programs.h"

enum { MAX_FIGURE_BITS = 56 }; /* two years in nanoseconds */
enum { BRIEF_MS = 1 };         /* no timeout is shorter */

struct QnRunner {
    const QnWorkshop *workshop;
    bool is_for_dry_runs;
    QnSeat seats[QN_N_BACKENDS];
    GQueue waiting;
    QnTask *running;
    guint timer;
};

static QnSeat *seat_of(QnRunner *runner, const QnTask *task)
{
    const QnTargetInfo *target = &runner->workshop->inventory->targets[task->order.target];
    runner->seats[target->backend].target = target;
    return &runner->seats[target->backend];
}

static QnTask *task_in(const QnSeat *seat)
{
    QnRunner *runner = seat->context;
    return runner->running && seat_of(runner, runner->running) == seat ? runner->running : NULL;
}

static void end_task(QnRunner *runner, QnTask *task, QnResult result)
{
    const QnWorkshop *workshop = runner->workshop;
    if (task == runner->running) {
        runner->running = NULL;
        g_clear_handle_id(&runner->timer, g_source_remove);
    } else {
        g_queue_remove(&runner->waiting, task);
    }
    qn_programs_withdraw(task, workshop->compiler);
    qn_supply_release(workshop->supply, task);
    qn_task_report(task, result);
    qn_task_free(task);
    workshop->on_release(workshop->context);
}

/* For a task that has changed nothing yet. */
static void begin_again(QnRunner *runner)
{
    g_clear_handle_id(&runner->timer, g_source_remove);
    g_queue_push_head(&runner->waiting, g_steal_pointer(&runner->running));
}

static void on_output(QnSeat *seat, QnBytes text)
{
    QnTask *task = task_in(seat);
    if (task)
        qn_task_log(task, text);
}

/* A host step works on an upload where it lies. */
static bool can_run_twice(const QnTask *task)
{
    return !task->has_reported && !qn_digest_is_set(&task->order.programs[QN_SIDE_HOST]);
}

static void bound(int64_t *const *figures)
{
    for (; *figures; figures++)
        **figures = CLAMP(**figures, 0, (int64_t)1 << MAX_FIGURE_BITS);
}

/* A kernel can write to its worker's socket. It must not get its job run again, or overflow a sum. */
static void tame(QnResult *result)
{
    QnCosts *costs = &result->costs;
    bound((int64_t *[]){&costs->compile_ns, &costs->stage_in_ns, &costs->run_ns, &costs->stage_out_ns,
                        &costs->to_device_bytes, &costs->from_device_bytes, NULL});
    for (QnStepTimes *step = result->steps; step < result->steps + result->n_steps; step++)
        bound((int64_t *[]){&step->runs, &step->run_ns, &step->untimed_runs, NULL});
    result->was_recalled = false;
    result->code = result->code == QN_NODE_LOST ? QN_KERNEL_FAULT : result->code;
}

/* A device may have less room than the ledger reckons, since other programs use it too. */
static bool take_result(QnSeat *seat, QnTask *task, GBytes *body)
{
    QnRunner *runner = seat->context;
    QnResult result = {0};
    if (!qn_decode(qn_code_result, body, task->arena, &result))
        return false;
    tame(&result);
    qn_child_drain_output(seat->child);
    seat->is_used = true;
    if (seat->is_busy)
        qn_seat_watch(seat, NULL);
    qn_supply_settle(runner->workshop->supply, task, &result);
    if (result.worker_spent)
        qn_seat_dismiss(seat, NULL);
    if (result.code == QN_OUT_OF_MEMORY && task->is_reserved && can_run_twice(task) &&
        qn_ledger_empty_device(runner->workshop->ledger, &task->order))
        begin_again(runner);
    else
        end_task(runner, task, result);
    qn_runner_advance(runner);
    return true;
}

static bool on_message(QnSeat *seat, const QnMessage *message)
{
    QnTask *task = task_in(seat);
    if (!task || message->ticket != task->ticket)
        return false;
    if (message->type != QN_MESSAGE_PROGRESS && message->type != QN_MESSAGE_SNAPSHOT &&
        message->type != QN_MESSAGE_OUTPUT)
        return message->type == QN_MESSAGE_DONE && take_result(seat, task, message->body);
    task->has_reported = true;
    if (message->type == QN_MESSAGE_OUTPUT)
        qn_supply_keep(task->runner->workshop->supply, task, message);
    qn_task_send(task, message);
    return true;
}

static void on_ready(QnSeat *seat)
{
    qn_runner_advance(seat->context);
}

static void fail_waiting(QnRunner *runner, const QnSeat *seat, const GError *error)
{
    for (GList *link = runner->waiting.head, *next; link; link = next) {
        next = link->next;
        if (seat_of(runner, link->data) == seat)
            end_task(runner, link->data, qn_result_of_error(error));
    }
}

static void start_worker(QnRunner *runner, QnSeat *seat)
{
    g_autoptr(GError) error = NULL;
    if (!qn_seat_start(seat, &error))
        fail_waiting(runner, seat, error);
}

/* A worker that dies before a job's first step may be dying of what an earlier job did to its heap. The job
 * begins again in a new worker, where a death can only be its own doing. */
static void on_worker_exit(QnSeat *seat, const QnSeat *last, uint32_t step, const GError *fate)
{
    QnRunner *runner = seat->context;
    QnTask *task = task_in(seat);
    if (!runner->is_for_dry_runs)
        qn_ledger_worker_gone(runner->workshop->ledger,
                              (uint32_t)(seat->target - runner->workshop->inventory->targets));
    if (task && last->state == QN_SEAT_READY && last->is_used && step == QN_NO_STEP_YET &&
        !task->has_reported) {
        begin_again(runner);
    } else if (task) {
        QnResult result = qn_result_of_error(fate);
        result.step = step == QN_NO_STEP_YET ? 0 : step;
        end_task(runner, task, result);
    }
    if (last->state == QN_SEAT_STARTING)
        fail_waiting(runner, seat, fate);
    else if (task)
        start_worker(runner, seat);
    qn_runner_advance(runner);
}

static void on_program_news(QnTask *task, const GError *error)
{
    QnRunner *runner = task->runner;
    if (error)
        end_task(runner, task, qn_result_of_error(error));
    qn_runner_advance(runner);
}

static bool obtain_programs(const QnSeat *seat, QnTask *task)
{
    const QnWorkshop *workshop = task->runner->workshop;
    return qn_programs_obtain(task, workshop->compiler, workshop->inventory, seat, on_program_news);
}

static gboolean on_timeout(void *context)
{
    QnRunner *runner = context;
    runner->timer = 0;
    qn_seat_dismiss(seat_of(runner, runner->running),
                    g_error_new(QN_ERROR, QN_TIMEOUT,
                                "the job was stopped at its limit of %g s; \"timeout_s\" sets it",
                                runner->running->order.timeout_ms / 1000.0));
    return G_SOURCE_REMOVE;
}

/* A brief job's start goes with its result, which saves waking the link and the gateway for it. */
static gboolean on_not_brief(void *context)
{
    QnRunner *runner = context;
    qn_task_tell_start(runner->running);
    qn_transport_expect_more(runner->running->transport, false);
    qn_seat_watch(seat_of(runner, runner->running), &runner->running->order.footprint);
    runner->timer = g_timeout_add(runner->running->order.timeout_ms - BRIEF_MS, on_timeout, runner);
    return G_SOURCE_REMOVE;
}

static void start_task(QnRunner *runner, QnSeat *seat, QnTask *task)
{
    QnChannel *channel = qn_child_channel(seat->child);
    g_queue_remove(&runner->waiting, task);
    runner->running = task;
    task->was_started = true;
    qn_child_reset_step(seat->child);
    qn_programs_hand_over(task, seat);
    qn_supply_hand_over(runner->workshop->supply, task, channel);
    qn_channel_send_coded(channel, (QnMessage){.type = QN_MESSAGE_RUN, .ticket = task->ticket}, qn_code_order,
                          &task->order);
    qn_transport_expect_more(task->transport, runner->waiting.length > 1);
    task->untold_start_us = g_get_monotonic_time();
    if (task->order.is_suspect) {
        qn_task_tell_start(task);
        qn_transport_flush(task->transport);
    }
    runner->timer = g_timeout_add(BRIEF_MS, on_not_brief, runner);
}

/* Whether a worker still holds memory that the ledger counts as free. A seat's own lets go before its next
 * job. */
static bool is_being_vacated(const QnRunner *runner, const QnSeat *wanted)
{
    for (const QnSeat *seat = runner->seats; seat < runner->seats + QN_N_BACKENDS; seat++)
        if (seat->state == QN_SEAT_DYING || (seat != wanted && seat->n_forgetting > 0))
            return true;
    return false;
}

void qn_runner_advance(QnRunner *runner)
{
    bool is_wanted[QN_N_BACKENDS] = {0};
    for (GList *link = runner->waiting.head; link; link = link->next)
        is_wanted[seat_of(runner, link->data) - runner->seats] = true;
    for (QnSeat *seat = runner->seats; seat < runner->seats + QN_N_BACKENDS; seat++)
        if (is_wanted[seat - runner->seats] && seat->state == QN_SEAT_ABSENT)
            start_worker(runner, seat);
    bool is_claimed = runner->running; /* or by a task that later ones must not pass */
    for (GList *link = runner->waiting.head, *next; link; link = next) {
        next = link->next;
        QnTask *task = link->data;
        if (is_claimed && task->is_prepared)
            continue;
        QnSeat *seat = seat_of(runner, task);
        g_autoptr(GError) error = NULL;
        bool has_arrays = qn_supply_gather(runner->workshop->supply, task, &error);
        task->is_prepared = !error && obtain_programs(seat, task) && has_arrays;
        if (task->is_prepared && !is_claimed &&
            (is_claimed = task->order.dry_run ||
                          qn_ledger_clear_device(runner->workshop->ledger, &task->order, &error)) &&
            seat->state == QN_SEAT_READY && !is_being_vacated(runner, seat))
            start_task(runner, seat, task);
        if (error)
            end_task(runner, task, qn_result_of_error(error));
    }
}

QnRunner *qn_runner_new(const QnWorkshop *workshop, const QnHome *home, bool is_for_dry_runs)
{
    static const QnSeatHandlers handlers = {on_ready, on_message, on_output, on_worker_exit};
    QnRunner *runner = g_new0(QnRunner, 1);
    *runner = (QnRunner){.workshop = workshop, .is_for_dry_runs = is_for_dry_runs};
    for (QnSeat *seat = runner->seats; seat < runner->seats + QN_N_BACKENDS; seat++)
        *seat = (QnSeat){.handlers = &handlers, .context = runner, .home = home};
    return runner;
}

void qn_runner_free(QnRunner *runner)
{
    for (QnSeat *seat = runner->seats; seat < runner->seats + QN_N_BACKENDS; seat++)
        qn_seat_clear(seat);
    g_clear_handle_id(&runner->timer, g_source_remove);
    g_clear_pointer(&runner->running, qn_task_free);
    g_queue_clear_full(&runner->waiting, (GDestroyNotify)qn_task_free);
    g_free(runner);
}

void qn_runner_add(QnRunner *runner, QnTask *task)
{
    task->runner = runner;
    g_queue_push_tail(&runner->waiting, task);
    qn_runner_advance(runner);
}

bool qn_runner_has_waiting(const QnRunner *runner)
{
    return runner->waiting.length > 0;
}

QnTask *qn_runner_find(const QnRunner *runner, uint64_t ticket)
{
    for (GList *link = runner->waiting.head; link; link = link->next)
        if (((QnTask *)link->data)->ticket == ticket)
            return link->data;
    return runner->running && runner->running->ticket == ticket ? runner->running : NULL;
}

void qn_runner_handle(QnTask *task, const QnMessage *message)
{
    QnRunner *runner = task->runner;
    QnSeat *seat = seat_of(runner, task);
    bool cancels = message->type == QN_MESSAGE_CANCEL;
    if (message->type == QN_MESSAGE_RECALL) {
        if (!task->was_started)
            end_task(runner, task, (QnResult){.code = QN_CONFLICT, .was_recalled = true});
    } else if (task == runner->running && cancels) {
        qn_seat_dismiss(seat, g_error_new(QN_ERROR, QN_CONFLICT, "cancelled"));
    } else if (task == runner->running) {
        qn_channel_send(qn_child_channel(seat->child), message);
    } else if (cancels) {
        end_task(runner, task, (QnResult){.code = QN_CONFLICT, .detail = "cancelled"});
    }
}

void qn_runner_unload(QnRunner *runner, int64_t block, QnBackendId backend)
{
    qn_seat_forget(&runner->seats[backend], block);
}
