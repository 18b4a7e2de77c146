#include "seat.h"

enum { START_TIMEOUT_S = 120 };
/* For drivers, libraries and what kernels allocate, on a node whose arrays fill its memory. */
#define ALLOWANCE_BYTES ((uint64_t)1 << 30)

void qn_seat_dismiss(QnSeat *seat, GError *fate)
{
    if (seat->state == QN_SEAT_DYING) {
        g_clear_error(&fate);
        return;
    }
    seat->state = QN_SEAT_DYING;
    seat->fate = fate;
    qn_child_kill(seat->child);
}

static void take_from_starting(QnSeat *seat, const QnMessage *message)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    QnResult failure = {0};
    if (message->type == QN_MESSAGE_READY && !seat->fate) {
        seat->state = QN_SEAT_READY;
        g_clear_handle_id(&seat->start_timer, g_source_remove);
        seat->handlers->on_ready(seat);
    } else if (!seat->fate && qn_decode(qn_code_result, message->body, arena, &failure) && failure.detail) {
        qn_fail(&seat->fate, failure.code, "cannot open the device: %s", failure.detail);
    }
}

static void on_message(const QnMessage *message, void *context)
{
    QnSeat *seat = context;
    if (seat->state == QN_SEAT_STARTING) {
        take_from_starting(seat, message);
    } else if (message->type == QN_MESSAGE_READY && seat->n_forgetting > 0) {
        seat->n_forgetting--;
        seat->handlers->on_ready(seat);
    } else if (seat->state == QN_SEAT_READY && !seat->handlers->on_message(seat, message)) {
        qn_seat_dismiss(seat,
                        g_error_new(QN_ERROR, QN_KERNEL_FAULT, "the kernel damaged the process that ran it"));
    }
}

static void on_output(QnBytes text, void *context)
{
    QnSeat *seat = context;
    seat->handlers->on_output(seat, text);
}

void qn_seat_clear(QnSeat *seat)
{
    g_clear_pointer(&seat->child, qn_child_stop);
    g_clear_handle_id(&seat->start_timer, g_source_remove);
    g_clear_error(&seat->fate);
    g_clear_pointer(&seat->programs, g_hash_table_unref);
    *seat = (QnSeat){
        .handlers = seat->handlers, .context = seat->context, .home = seat->home, .target = seat->target};
}

static void on_worker_exit(const char *how, void *context)
{
    QnSeat *seat = context;
    g_autoptr(GError) fate = g_steal_pointer(&seat->fate);
    const GError *excess = qn_child_excess(seat->child);
    if (!fate && excess)
        fate = g_error_new(QN_ERROR, excess->code, "the job %s", excess->message);
    if (!fate)
        fate = seat->state != QN_SEAT_STARTING
                   ? g_error_new(QN_ERROR, QN_KERNEL_FAULT, "the kernel %s", how)
                   : g_error_new(QN_ERROR, QN_INTERNAL, "the device's worker %s as it started", how);
    uint32_t step = qn_child_step(g_steal_pointer(&seat->child));
    QnSeat last = *seat;
    qn_seat_clear(seat);
    seat->handlers->on_exit(seat, &last, step, fate);
}

/* A job's own limit begins only once it runs, and so does not cover a driver that hangs before that. */
static gboolean on_start_timeout(void *context)
{
    QnSeat *seat = context;
    seat->start_timer = 0;
    if (!seat->fate)
        qn_fail(&seat->fate, QN_TIMEOUT, "the device did not open within %d s", START_TIMEOUT_S);
    qn_child_kill(seat->child);
    return G_SOURCE_REMOVE;
}

/* A job's buffers count once more, for their copies as snapshots and outputs, as far as the machine has room.
 */
void qn_seat_watch(QnSeat *seat, const QnFootprint *job)
{
    const QnShare *share = seat->home->share;
    uint64_t least_bytes = share->memory_bytes + ALLOWANCE_BYTES +
                           (seat->target->backend == QN_BACKEND_OFFLOAD ? share->coprocessor_bytes : 0);
    uint64_t spare_bytes = share->machine_bytes - MIN(least_bytes + ALLOWANCE_BYTES, share->machine_bytes);
    uint64_t memory_bytes = least_bytes + MIN(job ? job->own_bytes + job->block_bytes : 0, spare_bytes);
    seat->is_busy = job;
    qn_child_watch(seat->child,
                   &(QnQuota){memory_bytes, seat->home->scratch_bytes,
                              qn_max_worker_tasks(CPU_COUNT(seat->home->cores)), "--node-memory"},
                   seat->is_busy);
}

bool qn_seat_start(QnSeat *seat, GError **error)
{
    static const QnChildHandlers handlers = {on_message, on_output, on_worker_exit};
    seat->child = qn_child_start(seat->home, "serve", seat->target->backend, seat->target->index, &handlers,
                                 seat, error);
    if (!seat->child)
        return false;
    seat->state = QN_SEAT_STARTING;
    qn_seat_watch(seat, NULL);
    seat->programs = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    seat->start_timer = g_timeout_add(START_TIMEOUT_S * 1000, on_start_timeout, seat);
    return true;
}

void qn_seat_forget(QnSeat *seat, int64_t block)
{
    if (seat->state != QN_SEAT_READY)
        return;
    seat->n_forgetting++;
    qn_channel_send_coded(qn_child_channel(seat->child), (QnMessage){.type = QN_MESSAGE_FORGET},
                          qn_code_block_state, &(QnBlockState){.id = block});
}
