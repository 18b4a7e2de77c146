#include "stopwatch.h"

#include "timeline.h"

enum {
    MAX_PENDING = 1024,
    MAX_PENDING_SAMPLES = 256, /* each stands for many queued commands */
    TRIAL_RUNS = 64,           /* a step's first runs are all timed */
    SHORT_CPU_NS = 5000,       /* then, while its timed runs are shorter than one of these... */
    SHORT_DEVICE_NS = 100000,
    SAMPLE_INTERVAL = 61, /* ...only so many have one timed. A prime, so as not to beat with a loop. */
    LONG_LOOP_RUNS = 1024,
    LONG_DEVICE_INTERVAL = 509, /* after that many, where a timer costs as much as five launches */
};

/* Runs that were not timed. They count as the last sample until the next, which they then count as. */
typedef struct {
    int64_t n_runs, counted_ns;
} Untimed;

typedef struct {
    uint64_t n_started;
    int64_t last_ns;
    Untimed untimed;
} Habit;

typedef struct {
    QnFuture future;
    uint32_t step;
    Untimed before;
    int64_t queued_ns;
} Lap;

struct QnStopwatch {
    QnRun *run;
    Lap *laps; /* a ring */
    uint64_t n_ended, n_queued;
    Habit *habits; /* by step */
    bool is_on_cpu;
    int64_t free_ns;         /* when the last command that was timed ended */
    uint64_t n_in_outermost; /* commands, timed or not */
    bool is_busy, is_timing, is_sampling;
    bool is_asynchronous; /* a command has been seen to outlast its call */
};

QnStopwatch *qn_stopwatch_new(QnRun *run)
{
    QnStopwatch *stopwatch = qn_arena_array(run->arena, QnStopwatch, 1);
    stopwatch->run = run;
    stopwatch->laps = qn_arena_own(run->arena, g_new(Lap, MAX_PENDING), g_free);
    run->result.n_steps = run->job->n_steps;
    run->result.steps = qn_arena_array(run->arena, QnStepTimes, run->job->n_steps);
    stopwatch->habits = qn_arena_array(run->arena, Habit, run->job->n_steps);
    stopwatch->is_on_cpu = run->worker->backend->device_shares_memory(run->worker->device);
    return stopwatch;
}

static void count_run(QnResult *result, uint32_t step, int64_t run_ns)
{
    QnStepTimes *times = &result->steps[step];
    times->min_ns = times->runs++ ? MIN(times->min_ns, run_ns) : run_ns;
    times->run_ns += run_ns;
    result->costs.run_ns += run_ns;
}

static bool should_time(const QnStopwatch *stopwatch, const Habit *habit)
{
    if (habit->n_started < TRIAL_RUNS ||
        habit->last_ns >= (stopwatch->is_on_cpu ? SHORT_CPU_NS : SHORT_DEVICE_NS))
        return true;
    return stopwatch->is_on_cpu || habit->n_started < LONG_LOOP_RUNS
               ? habit->n_started % SAMPLE_INTERVAL == 0
               : habit->n_started % LONG_DEVICE_INTERVAL == 0;
}

QnFuture *qn_stopwatch_start(QnStopwatch *stopwatch, const QnStep *step)
{
    QnWorkerStatus *status = stopwatch->run->worker->status;
    bool is_alone = !stopwatch->is_busy || !stopwatch->is_asynchronous || status->step == step->index + 1;
    status->step = is_alone ? step->index + 1 : 0;
    stopwatch->is_busy = true;
    stopwatch->n_in_outermost++;

    Habit *habit = &stopwatch->habits[step->index];
    stopwatch->is_timing = should_time(stopwatch, habit);
    habit->n_started++;
    if (!stopwatch->is_timing) {
        stopwatch->is_sampling = true;
        habit->untimed.n_runs++;
        habit->untimed.counted_ns += habit->last_ns;
        count_run(&stopwatch->run->result, step->index, habit->last_ns);
        stopwatch->run->result.steps[step->index].untimed_runs++;
        return NULL;
    }
    Lap *lap = &stopwatch->laps[stopwatch->n_queued % MAX_PENDING];
    *lap = (Lap){.step = step->index, .before = habit->untimed, .queued_ns = qn_now_ns()};
    habit->untimed = (Untimed){0};
    return &lap->future;
}

/* A device's timer tells how long a command took, and not when. It began no sooner than it was queued, nor
 * before the one ahead of it had ended. */
static void date_lap(QnStopwatch *stopwatch, const Lap *lap)
{
    QnRun *run = stopwatch->run;
    QnStepTimes *times = &run->result.steps[lap->step];
    int64_t start_ns = MAX(lap->queued_ns, stopwatch->free_ns);
    if (lap->future.compile_ns > 0)
        qn_timeline_add_first_launch(run, lap->step, start_ns, lap->future.compile_ns);
    start_ns += lap->future.compile_ns;
    stopwatch->free_ns = start_ns + lap->future.run_ns;
    times->start_ns = times->end_ns ? times->start_ns : start_ns - run->began_ns;
    times->end_ns = stopwatch->free_ns - run->began_ns;
}

static bool end_oldest(QnStopwatch *stopwatch, GError **error)
{
    Lap *lap = &stopwatch->laps[stopwatch->n_ended++ % MAX_PENDING];
    QnResult *result = &stopwatch->run->result;
    if (lap->future.pending && !stopwatch->run->worker->backend->future_wait(&lap->future, error)) {
        result->step = result->step ? result->step : lap->step + 1;
        return false;
    }
    count_run(result, lap->step, lap->future.run_ns);
    int64_t correction_ns = lap->before.n_runs * lap->future.run_ns - lap->before.counted_ns;
    result->steps[lap->step].run_ns += correction_ns;
    result->costs.run_ns += correction_ns;
    stopwatch->habits[lap->step].last_ns = lap->future.run_ns;
    date_lap(stopwatch, lap);
    return true;
}

/* Waits for the newest first, so that the thread sleeps once and not once for each. */
static bool end_until(QnStopwatch *stopwatch, uint64_t n_ended, GError **error)
{
    QnFuture *newest = &stopwatch->laps[(n_ended - 1) % MAX_PENDING].future;
    g_autoptr(GError) late = NULL;
    if (n_ended > stopwatch->n_ended + 1 && newest->pending)
        stopwatch->run->worker->backend->future_wait(newest, &late);
    bool ok = true;
    while (stopwatch->n_ended < n_ended)
        ok &= end_oldest(stopwatch, ok ? error : NULL);
    if (ok && late)
        g_propagate_error(error, g_steal_pointer(&late));
    return ok && !(error && *error);
}

bool qn_stopwatch_queued(QnStopwatch *stopwatch, GError **error)
{
    if (!stopwatch->is_timing)
        return true;
    const Lap *lap = &stopwatch->laps[stopwatch->n_queued++ % MAX_PENDING];
    uint64_t n_pending = stopwatch->n_queued - stopwatch->n_ended;
    stopwatch->is_asynchronous |= lap->future.pending != NULL;
    if (!lap->future.pending && n_pending == 1)
        return end_oldest(stopwatch, error);
    if (stopwatch->habits[lap->step].n_started == TRIAL_RUNS)
        return end_until(stopwatch, stopwatch->n_queued, error);
    uint64_t limit = stopwatch->is_sampling ? MAX_PENDING_SAMPLES : MAX_PENDING;
    return n_pending < limit || end_until(stopwatch, stopwatch->n_ended + limit / 2, error);
}

bool qn_stopwatch_settle(QnStopwatch *stopwatch, GError **error)
{
    if (!stopwatch->is_busy)
        return true;
    const QnWorker *worker = stopwatch->run->worker;
    bool finished = worker->backend->queue_finish(worker->queue, error);
    bool ended = stopwatch->n_ended == stopwatch->n_queued ||
                 end_until(stopwatch, stopwatch->n_queued, finished ? error : NULL);
    stopwatch->is_busy = false;
    worker->status->step = 0;
    return finished && ended;
}

/* After so many commands, one wait costs little, and the end is then known and not reckoned. */
bool qn_stopwatch_end_outermost(QnStopwatch *stopwatch, const QnStep *step, GError **error)
{
    QnRun *run = stopwatch->run;
    bool ok = stopwatch->n_in_outermost < TRIAL_RUNS || qn_stopwatch_settle(stopwatch, error);
    stopwatch->n_in_outermost = 0;
    if (step->kind == QN_STEP_FOR)
        run->result.steps[step->index].end_ns = qn_now_ns() - run->began_ns;
    qn_timeline_turn(run);
    return ok;
}

void qn_stopwatch_blame(QnStopwatch *stopwatch)
{
    if (stopwatch->is_busy && !stopwatch->is_asynchronous)
        stopwatch->run->result.step = stopwatch->run->worker->status->step;
}
