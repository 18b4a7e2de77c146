#include "launch.h"

#include "backend/grid.h"
#include "backend/host/clock.h"
#include "backend/host/pointee.h"
#include "scheduler.h"

#include <omp.h>
#include <stdatomic.h>

enum {
    MIN_SHARED_OUT_NS = 6000, /* less work than this is done before other threads could be set to it */
    CHUNKS_PER_SHARE = 8,
    MIN_HELPED_NS = 100000, /* in a shorter launch, helping costs more in cache misses than it can save */
};

/* The blocks that one thread starts with, so that launch after launch finds them in its cache. Others help
 * with them once they have done their own. */
typedef struct {
    _Alignas(64) atomic_uint_fast64_t next;
    uint64_t end;
} Share;

struct QnEmulator {
    QnDeviceInfo info;
    uint32_t n_workers;
    QnRegion **regions; /* for each of OpenMP's threads, once it has been needed */
    Share *shares;
};

struct QnGridKernel {
    const QnSignature *signature;
    QnGridRules rules;
    bool waits;
    double ns_per_thread; /* in its last launch of several blocks; 0 before that */
    double ns_per_block;  /* of its last launch that was shared out, from start to end; 0 before that */
    void **values, **addresses;
    QnPointee *pointees;
};

typedef struct {
    QnEmulator *emulator;
    QnGridKernel *kernel;
    const QnEntry *entry;
    QnGrid grid;
    uint32_t n_threads; /* in a block */
    bool in_rows;
    uint32_t n_workers;
    uint64_t chunk;
    bool is_brief;
    GError *_Atomic fault;
} Run;

void qn_emulator_describe(QnDeviceInfo *info)
{
    info->max_work_group_size = info->max_work_item_sizes[0] = info->max_work_item_sizes[1] =
        QN_MAX_BLOCK_THREADS;
    info->max_work_item_sizes[2] = 64;
    info->local_memory_bytes = QN_MAX_SHARED_BYTES;
}

QnEmulator *qn_emulator_new(void)
{
    QnEmulator *emulator = g_new0(QnEmulator, 1);
    emulator->info.name = "a CPU";
    qn_emulator_describe(&emulator->info);
    emulator->n_workers = (uint32_t)omp_get_max_threads();
    emulator->regions = g_new0(QnRegion *, emulator->n_workers);
    emulator->shares = g_aligned_alloc0(emulator->n_workers, sizeof(Share), _Alignof(Share));
    return emulator;
}

void qn_emulator_free(QnEmulator *emulator)
{
    for (uint32_t i = 0; i < emulator->n_workers; i++)
        g_clear_pointer(&emulator->regions[i], qn_region_free);
    g_aligned_free(emulator->shares);
    g_free(emulator->regions);
    g_free(emulator);
}

uint64_t qn_emulator_kept_bytes(const QnEmulator *emulator)
{
    uint64_t size_bytes = 0;
    for (uint32_t i = 0; i < emulator->n_workers && emulator->regions[i]; i++)
        size_bytes += qn_region_usual_bytes(emulator->regions[i]);
    return size_bytes;
}

QnGridKernel *qn_grid_kernel_new(const QnSignature *signature, const QnKernelPlan *plan)
{
    QnGridKernel *kernel = g_new(QnGridKernel, 1);
    *kernel = (QnGridKernel){
        .signature = signature,
        .rules = {.name = signature->name,
                  .max_threads = plan->max_threads,
                  .static_shared_bytes = plan->static_shared_bytes},
        .waits = plan->waits,
        .values = g_new(void *, signature->n_parameters),
        .addresses = g_new(void *, signature->n_parameters),
        .pointees = g_new0(QnPointee, signature->n_parameters),
    };
    return kernel;
}

void qn_grid_kernel_free(QnGridKernel *kernel)
{
    for (uint32_t i = 0; i < kernel->signature->n_parameters; i++)
        qn_pointee_clear(&kernel->pointees[i]);
    g_free(kernel->pointees);
    g_free(kernel->addresses);
    g_free(kernel->values);
    g_free(kernel);
}

static void bind_arguments(QnGridKernel *kernel, const QnArgument *arguments)
{
    for (uint32_t i = 0; i < kernel->signature->n_parameters; i++) {
        const QnParameter *parameter = &kernel->signature->parameters[i];
        kernel->values[i] = (void *)arguments[i].bytes;
        if (parameter->kind == QN_PARAMETER_POINTER) {
            kernel->addresses[i] = qn_pointee_address(&kernel->pointees[i], parameter, &arguments[i]);
            kernel->values[i] = &kernel->addresses[i];
        }
    }
}

static bool equip(const Run *run, uint32_t worker, GError **error)
{
    QnRegion **region = &run->emulator->regions[worker];
    return (*region || (*region = qn_region_new(error))) &&
           qn_region_grow(*region, run->in_rows ? 1 : run->n_threads, worker == 0, error);
}

static QnRegion *begin_work(const Run *run, uint32_t worker)
{
    QnRegion *region = run->emulator->regions[worker];
    QnBlock *block = &region->block;
    qn_region_enter(region);
    block->thread_local_data = NULL;
    block->arguments = run->kernel->values;
    block->grid = (QnIndex){run->grid.blocks[0], run->grid.blocks[1], run->grid.blocks[2]};
    block->size = (QnIndex){run->grid.threads[0], run->grid.threads[1], run->grid.threads[2]};
    block->fault.what = NULL;
    block->n_true = 0;
    if (run->in_rows) {
        qn_region_start_fiber(region, 0, run->entry->rows);
        return region;
    }
    uint32_t rank = 0;
    for (uint32_t z = 0; z < block->size.z; z++)
        for (uint32_t y = 0; y < block->size.y; y++)
            for (uint32_t x = 0; x < block->size.x; x++, rank++) {
                qn_region_start_fiber(region, rank, run->entry->thread);
                region->fibers[rank].thread = (QnIndex){x, y, z};
                region->fibers[rank].rank = rank;
            }
    return region;
}

static void run_blocks(Run *run, QnRegion *region, uint64_t first, uint64_t end)
{
    QnBlock *block = &region->block;
    GError *fault = NULL, *none = NULL;
    for (; first < end && !run->fault; first += block->n_blocks) {
        uint64_t row = first / block->grid.x;
        block->index = (QnIndex){(uint32_t)(first % block->grid.x), (uint32_t)(row % block->grid.y),
                                 (uint32_t)(row / block->grid.y)};
        block->n_blocks = run->in_rows ? (uint32_t)MIN(end - first, block->grid.x - block->index.x) : 1;
        if (!(run->in_rows ? qn_schedule_rows(region, &fault)
                           : qn_schedule_threads(region, run->n_threads, &fault)) &&
            !atomic_compare_exchange_strong(&run->fault, &none, fault))
            g_error_free(fault);
    }
}

/* Each share is taken in order, so a block that spins on an earlier one is sure to see it run. */
static void work(Run *run, uint32_t worker)
{
    QnRegion *region = begin_work(run, worker);
    int64_t began_ns = qn_now_ns();
    uint64_t n_done = 0;
    bool helps = !run->is_brief || (uint32_t)omp_get_num_threads() < run->n_workers;
    for (uint32_t i = 0; i < (helps ? run->n_workers : 1); i++) {
        Share *share = &run->emulator->shares[(worker + i) % run->n_workers];
        for (uint64_t first; !run->fault && share->next < share->end &&
                             (first = atomic_fetch_add(&share->next, run->chunk)) < share->end;) {
            uint64_t end = MIN(first + run->chunk, share->end);
            run_blocks(run, region, first, end);
            n_done += end - first;
        }
    }
    if (worker == 0 && n_done > 0)
        run->kernel->ns_per_thread = (double)(qn_now_ns() - began_ns) / (double)n_done / run->n_threads;
}

static void share_out(Run *run, uint64_t first, uint64_t end)
{
    QnEmulator *emulator = run->emulator;
    uint64_t count = end - first;
    run->n_workers = 1;
    while (run->n_workers < MIN(emulator->n_workers, count) && equip(run, run->n_workers, NULL))
        run->n_workers++;
    double *ns_per_block = &run->kernel->ns_per_block;
    run->is_brief = *ns_per_block > 0 && *ns_per_block * (double)count < MIN_HELPED_NS;
    run->chunk = run->is_brief ? count : MAX(count / run->n_workers / CHUNKS_PER_SHARE, 1);
    int64_t began_ns = qn_now_ns();
    for (uint32_t i = 0; i < run->n_workers; i++) {
        atomic_store_explicit(&emulator->shares[i].next, first, memory_order_relaxed);
        emulator->shares[i].end = first += count / run->n_workers + (i < count % run->n_workers);
    }
    /* The whole team, since OpenMP ends the threads that a smaller one leaves out. */
#pragma omp parallel num_threads(emulator->n_workers)
    if ((uint32_t)omp_get_thread_num() < run->n_workers)
        work(run, (uint32_t)omp_get_thread_num());
    *ns_per_block = (double)(qn_now_ns() - began_ns) / (double)count;
}

/* Runs a launch that is likely to be brief, unless its first share shows otherwise. Gives the blocks done. */
static uint64_t work_alone(Run *run, uint64_t n_blocks)
{
    uint32_t n_workers = run->emulator->n_workers;
    QnGridKernel *kernel = run->kernel;
    if (n_blocks == 1 || n_workers == 1) {
        run_blocks(run, begin_work(run, 0), 0, n_blocks);
        return n_blocks;
    }
    if (kernel->ns_per_thread == 0 ||
        kernel->ns_per_thread * run->n_threads * (double)n_blocks > MIN_SHARED_OUT_NS)
        return 0;
    QnRegion *region = begin_work(run, 0);
    uint64_t n_tried = MAX(n_blocks / n_workers, 1);
    int64_t began_ns = qn_now_ns();
    run_blocks(run, region, 0, n_tried);
    int64_t taken_ns = qn_now_ns() - began_ns;
    kernel->ns_per_thread = (double)taken_ns / (double)n_tried / run->n_threads;
    if (taken_ns > MIN_SHARED_OUT_NS)
        return n_tried;
    run_blocks(run, region, n_tried, n_blocks);
    return n_blocks;
}

bool qn_emulator_launch(QnEmulator *emulator, QnGridKernel *kernel, const void *entry, const QnLaunch *launch,
                        bool *has_used_pool, GError **error)
{
    Run run = {.emulator = emulator, .kernel = kernel, .entry = entry};
    if (!qn_grid_of(&emulator->info, &kernel->rules, launch, &run.grid, error))
        return false;
    const uint32_t *blocks = run.grid.blocks, *threads = run.grid.threads;
    run.n_threads = threads[0] * threads[1] * threads[2];
    run.in_rows = run.entry->rows && !kernel->waits && (uint64_t)blocks[0] * threads[0] <= QN_MAX_ROW_THREADS;
    if (!equip(&run, 0, error))
        return false;
    bind_arguments(kernel, launch->arguments);
    uint64_t n_blocks = (uint64_t)blocks[0] * blocks[1] * blocks[2], n_done = work_alone(&run, n_blocks);
    if (n_done < n_blocks && !run.fault) {
        *has_used_pool = true;
        share_out(&run, n_done, n_blocks);
    }
    GError *fault = run.fault;
    if (fault)
        g_propagate_prefixed_error(error, fault, "%s: ", kernel->signature->name);
    return !fault;
}
