#include "runner.h"

enum { BRIEF_MS = 1 }; /* no timeout is shorter */
enum { START_TIMEOUT_S = 120 };

/* The device's worker for one backend. */
typedef struct {
    QnRunner *runner;
    const QnTargetInfo *target;
    enum { ABSENT, STARTING, READY, DYING } state;
    QnChild *child;
    GHashTable *programs; /* the digests of those that it has been sent */
    GError *fate;         /* why it was killed or could not start, when that is known */
    guint start_timer;
    bool is_used; /* a job has ended in it */
} Seat;

struct QnRunner {
    const QnHome *home;
    QnCompiler *compiler;
    const QnInventory *inventory;
    Seat seats[QN_N_BACKENDS];
    GQueue waiting;
    QnTask *running;
    guint timer;
};

static void advance(QnRunner *runner);

static Seat *seat_of(QnRunner *runner, const QnTask *task)
{
    const QnTargetInfo *target = &runner->inventory->targets[task->order.target];
    runner->seats[target->backend].target = target;
    return &runner->seats[target->backend];
}

static QnTask *task_in(Seat *seat)
{
    QnTask *task = seat->runner->running;
    return task && seat_of(seat->runner, task) == seat ? task : NULL;
}

static void end_task(QnRunner *runner, QnTask *task, QnResult result)
{
    if (task == runner->running) {
        runner->running = NULL;
        g_clear_handle_id(&runner->timer, g_source_remove);
    } else {
        g_queue_remove(&runner->waiting, task);
    }
    if (task->is_compiling)
        qn_compiler_withdraw(runner->compiler, task);
    qn_task_report(task, result);
    qn_task_free(task);
}

/* The task that it is running, if any, ends with `fate` once it has exited. */
static void dismiss(Seat *seat, GError *fate)
{
    if (seat->state == DYING) {
        g_clear_error(&fate);
        return;
    }
    seat->state = DYING;
    seat->fate = fate;
    qn_child_kill(seat->child);
}

static void on_output(QnBytes text, void *context)
{
    QnTask *task = task_in(context);
    if (task)
        qn_task_log(task, text);
}

static bool take_result(Seat *seat, QnTask *task, GBytes *body)
{
    QnResult result = {0};
    if (!qn_decode(qn_code_result, body, task->arena, &result))
        return false;
    qn_child_drain_output(seat->child);
    seat->is_used = true;
    if (result.worker_spent)
        dismiss(seat, NULL);
    end_task(seat->runner, task, result);
    advance(seat->runner);
    return true;
}

static bool take_from_running(Seat *seat, QnTask *task, const QnMessage *message)
{
    switch (message->type) {
    case QN_MESSAGE_PROGRESS:
    case QN_MESSAGE_SNAPSHOT:
    case QN_MESSAGE_OUTPUT:
        task->has_reported = true;
        qn_task_send(task, message);
        return true;
    default:
        return message->type == QN_MESSAGE_DONE && take_result(seat, task, message->body);
    }
}

static void take_from_starting(Seat *seat, const QnMessage *message)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    QnResult failure = {0};
    if (message->type == QN_MESSAGE_READY && !seat->fate) {
        seat->state = READY;
        g_clear_handle_id(&seat->start_timer, g_source_remove);
        advance(seat->runner);
    } else if (!seat->fate && qn_decode(qn_code_result, message->body, arena, &failure) && failure.detail) {
        qn_fail(&seat->fate, failure.code, "cannot open the device: %s", failure.detail);
    }
}

static void on_message(const QnMessage *message, void *context)
{
    Seat *seat = context;
    QnTask *task = task_in(seat);
    if (seat->state == STARTING)
        take_from_starting(seat, message);
    else if (seat->state == READY &&
             !(task && message->ticket == task->ticket && take_from_running(seat, task, message)))
        dismiss(seat, g_error_new(QN_ERROR, QN_KERNEL_FAULT, "the kernel damaged the process that ran it"));
}

static void fail_waiting(Seat *seat, const GError *error)
{
    for (GList *link = seat->runner->waiting.head, *next; link; link = next) {
        next = link->next;
        if (seat_of(seat->runner, link->data) == seat)
            end_task(seat->runner, link->data, qn_result_of_error(error));
    }
}

static void start_worker(Seat *seat);

/* A worker that dies before a job's first step may be dying of what an earlier job did to its heap. The job
 * has changed nothing yet, and begins again in a new worker, where a death can only be its own doing. */
static void settle_death(Seat *seat, QnTask *task, const GError *fate)
{
    QnRunner *runner = seat->runner;
    uint32_t step = qn_child_step(seat->child);
    if (seat->state == READY && seat->is_used && step == QN_NO_STEP_YET && !task->has_reported) {
        g_clear_handle_id(&runner->timer, g_source_remove);
        g_queue_push_head(&runner->waiting, g_steal_pointer(&runner->running));
        return;
    }
    QnResult result = qn_result_of_error(fate);
    result.step = step == QN_NO_STEP_YET ? 0 : step;
    end_task(runner, task, result);
}

static void on_worker_exit(const char *how, void *context)
{
    Seat *seat = context;
    QnTask *task = task_in(seat);
    bool had_started = seat->state != STARTING;
    g_autoptr(GError) fate = g_steal_pointer(&seat->fate);
    if (!fate)
        fate = had_started ? g_error_new(QN_ERROR, QN_KERNEL_FAULT, "the kernel %s", how)
                           : g_error_new(QN_ERROR, QN_INTERNAL, "the device's worker %s as it started", how);
    if (task)
        settle_death(seat, task, fate);
    seat->state = ABSENT;
    seat->is_used = false;
    seat->child = NULL;
    g_clear_handle_id(&seat->start_timer, g_source_remove);
    g_hash_table_remove_all(seat->programs);
    if (!had_started)
        fail_waiting(seat, fate);
    else if (task)
        start_worker(seat);
    advance(seat->runner);
}

/* A job's own limit begins only once it runs, and so does not cover a driver that hangs before that. */
static gboolean on_start_timeout(void *context)
{
    Seat *seat = context;
    seat->start_timer = 0;
    if (!seat->fate)
        qn_fail(&seat->fate, QN_TIMEOUT, "the device did not open within %d s", START_TIMEOUT_S);
    qn_child_kill(seat->child);
    return G_SOURCE_REMOVE;
}

static void start_worker(Seat *seat)
{
    static const QnChildHandlers handlers = {on_message, on_output, on_worker_exit};
    g_autoptr(GError) error = NULL;
    seat->child = qn_child_start(seat->runner->home, "serve", seat->target->backend, seat->target->index,
                                 &handlers, seat, &error);
    if (!seat->child) {
        fail_waiting(seat, error);
        return;
    }
    seat->state = STARTING;
    seat->start_timer = g_timeout_add(START_TIMEOUT_S * 1000, on_start_timeout, seat);
}

static void on_compiled(GBytes *artifact, const GError *error, void *context)
{
    QnTask *task = context;
    QnRunner *runner = task->runner;
    task->is_compiling = false;
    task->compile_ns += 1000 * (g_get_monotonic_time() - task->compile_started_us);
    if (artifact) {
        task->artifact = g_bytes_ref(artifact);
    } else {
        QnResult result = qn_result_of_error(error);
        result.pointer = "/program";
        end_task(runner, task, result);
    }
    advance(runner);
}

static GBytes *digest_of(const QnTask *task)
{
    return g_bytes_new(&task->order.program_digest, sizeof(QnDigest));
}

/* Whether the task's program is at hand. If not, it is now being compiled. */
static bool obtain_program(Seat *seat, QnTask *task)
{
    if (task->is_compiling || task->artifact || task->order.program.size == 0)
        return !task->is_compiling;
    g_autoptr(GBytes) digest = digest_of(task);
    QnCompiler *compiler = seat->runner->compiler;
    if (g_hash_table_contains(seat->programs, digest) ||
        (task->artifact = qn_compiler_look_up(compiler, &task->order, seat->target)))
        return true;
    task->is_compiling = task->was_compiled = true;
    task->compile_started_us = g_get_monotonic_time();
    qn_task_send(task, &(QnMessage){.type = QN_MESSAGE_COMPILING, .ticket = task->ticket});
    qn_compiler_request(compiler, &task->order, seat->target, on_compiled, task);
    return false;
}

static gboolean on_timeout(void *context)
{
    QnRunner *runner = context;
    runner->timer = 0;
    dismiss(seat_of(runner, runner->running),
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
    runner->timer = g_timeout_add(runner->running->order.timeout_ms - BRIEF_MS, on_timeout, runner);
    return G_SOURCE_REMOVE;
}

static void start_task(Seat *seat, QnTask *task)
{
    QnRunner *runner = seat->runner;
    QnChannel *channel = qn_child_channel(seat->child);
    g_queue_remove(&runner->waiting, task);
    runner->running = task;
    qn_child_reset_step(seat->child);
    if (task->artifact && g_hash_table_add(seat->programs, digest_of(task)))
        qn_channel_send(channel, &(QnMessage){.type = QN_MESSAGE_ARTIFACT, .body = task->artifact});
    for (guint i = 0; i < task->inputs->len; i++)
        qn_channel_send(channel, task->inputs->pdata[i]);
    QnOrder order = task->order;
    order.program.size = 0;
    qn_channel_send_coded(channel, (QnMessage){.type = QN_MESSAGE_RUN, .ticket = task->ticket}, qn_code_order,
                          &order);
    task->untold_start_us = g_get_monotonic_time();
    if (task->order.is_suspect)
        qn_task_tell_start(task);
    runner->timer = g_timeout_add(BRIEF_MS, on_not_brief, runner);
}

/* Gets the waiting tasks their workers and programs, and starts the first that has both. */
static void advance(QnRunner *runner)
{
    bool is_device_held = false; /* by a worker that has not yet died */
    for (Seat *seat = runner->seats; seat < runner->seats + QN_N_BACKENDS; seat++) {
        bool is_wanted = false;
        for (GList *link = runner->waiting.head; link; link = link->next)
            is_wanted |= seat_of(runner, link->data) == seat;
        if (is_wanted && seat->state == ABSENT)
            start_worker(seat);
        is_device_held |= seat->state == DYING;
    }
    for (GList *link = runner->waiting.head, *next; link; link = next) {
        next = link->next;
        QnTask *task = link->data;
        Seat *seat = seat_of(runner, task);
        if (!obtain_program(seat, task) || runner->running || is_device_held)
            continue;
        if (seat->state == READY)
            start_task(seat, task);
        else
            is_device_held = true; /* for this task, so that later ones do not pass it */
    }
}

QnRunner *qn_runner_new(const QnHome *home, QnCompiler *compiler, const QnInventory *inventory)
{
    QnRunner *runner = g_new0(QnRunner, 1);
    *runner = (QnRunner){.home = home, .compiler = compiler, .inventory = inventory};
    for (Seat *seat = runner->seats; seat < runner->seats + QN_N_BACKENDS; seat++) {
        seat->runner = runner;
        seat->programs =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    }
    return runner;
}

void qn_runner_free(QnRunner *runner)
{
    for (Seat *seat = runner->seats; seat < runner->seats + QN_N_BACKENDS; seat++) {
        g_clear_pointer(&seat->child, qn_child_stop);
        g_clear_handle_id(&seat->start_timer, g_source_remove);
        g_clear_error(&seat->fate);
        g_hash_table_unref(seat->programs);
    }
    g_clear_handle_id(&runner->timer, g_source_remove);
    g_clear_pointer(&runner->running, qn_task_free);
    g_queue_clear_full(&runner->waiting, (GDestroyNotify)qn_task_free);
    g_free(runner);
}

void qn_runner_add(QnRunner *runner, QnTask *task)
{
    task->runner = runner;
    g_queue_push_tail(&runner->waiting, task);
    advance(runner);
}

void qn_runner_handle(QnRunner *runner, const QnMessage *message)
{
    bool cancels = message->type == QN_MESSAGE_CANCEL;
    if (runner->running && runner->running->ticket == message->ticket) {
        Seat *seat = seat_of(runner, runner->running);
        if (cancels)
            dismiss(seat, g_error_new(QN_ERROR, QN_CONFLICT, "cancelled"));
        else
            qn_channel_send(qn_child_channel(seat->child), message);
        return;
    }
    for (GList *link = runner->waiting.head; link && cancels; link = link->next) {
        if (((QnTask *)link->data)->ticket == message->ticket) {
            end_task(runner, link->data, (QnResult){.code = QN_CONFLICT, .detail = "cancelled"});
            advance(runner);
            return;
        }
    }
}
