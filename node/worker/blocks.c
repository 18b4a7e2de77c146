#include "blocks.h"

#include "bus.h"

typedef struct {
    int64_t id;
    QnMemory *memory;
    QnGuarded view;
} Block;

static Block *find(const QnWorker *worker, int64_t id)
{
    return g_hash_table_lookup(worker->blocks, &id);
}

bool qn_blocks_has(const QnWorker *worker, int64_t id)
{
    return find(worker, id);
}

static void clear(const QnWorker *worker, Block *block)
{
    if (block->memory)
        worker->backend->memory_free(block->memory);
    qn_guarded_clear(&block->view);
}

static void add(QnRun *run, Block block)
{
    const QnBackend *backend = run->worker->backend;
    if (!block.view.memory && backend->memory_protect)
        backend->memory_protect(block.memory);
    Block *added = g_memdup2(&block, sizeof block);
    g_hash_table_insert(run->worker->blocks, &added->id, added);
    QnNeeds *loaded = &run->result.loaded;
    loaded->items = g_renew(QnNeed, loaded->items, loaded->count + 1);
    loaded->items[loaded->count++] = (QnNeed){.block = block.id};
}

static bool load(QnRun *run, Block *block, const QnExtent *bytes, GError **error)
{
    QnWorker *worker = run->worker;
    if (worker->backend->device_shares_memory(worker->device)) {
        g_autoptr(QnBlob) blob = qn_extent_share(bytes, error);
        return blob && qn_guarded_map(&block->view, blob, bytes->size_bytes, QN_MAP_READ_ONLY, error) &&
               (block->memory = worker->backend->memory_view(worker->device, block->view.memory,
                                                             bytes->size_bytes, error));
    }
    if (!(block->memory = worker->backend->memory_new(worker->device, bytes->size_bytes, error)))
        return false;
    run->result.costs.to_device_bytes += (int64_t)bytes->size_bytes;
    return qn_bus_copy_in(worker, block->memory, bytes, error);
}

QnMemory *qn_blocks_load(QnRun *run, int64_t id, const QnExtent *bytes, GError **error)
{
    const Block *known = find(run->worker, id);
    if (known)
        return known->memory;
    Block block = {.id = id};
    if (!load(run, &block, bytes, error)) {
        clear(run->worker, &block);
        return NULL;
    }
    add(run, block);
    return block.memory;
}

void *qn_blocks_view(QnRun *run, int64_t id, const QnExtent *bytes, GError **error)
{
    const QnWorker *worker = run->worker;
    if (!worker->backend->device_shares_memory(worker->device))
        return qn_pages_map(worker->pages, bytes->blob, bytes->size_bytes, QN_MAP_READ_ONLY, error);
    return qn_blocks_load(run, id, bytes, error) ? find(worker, id)->view.memory : NULL;
}

void qn_blocks_adopt(QnRun *run, int64_t id, QnMemory *memory)
{
    add(run, (Block){.id = id, .memory = memory});
}

void qn_blocks_forget(QnWorker *worker, int64_t id)
{
    g_autofree Block *block = find(worker, id);
    if (block) {
        g_hash_table_remove(worker->blocks, &id);
        clear(worker, block);
    }
    if (worker->backend->device_trim)
        worker->backend->device_trim(worker->device);
}
