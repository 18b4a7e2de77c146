#include "datasets/pins.h"

#include "cluster/fit.h"

enum { LOAD_TIMEOUT_MS = 3600 * 1000 };

typedef struct {
    QnArena *arena;
    const char *text; /* JSON */
    QnDemand demand;
} Pin;

/* A dataset that has pins. */
typedef struct {
    GPtrArray *pins;
    GHashTable *failed_on; /* GError by the id of a device */
} Pinned;

typedef struct {
    QnPins *pins;
    QnVersion *version;
    const QnNode *node;
    char *device;
    uint32_t target;
} Load;

struct QnPins {
    QnStore *store;
    QnCluster *cluster;
    QnCatalog *catalog;
    GHashTable *datasets; /* Pinned by name */
    GPtrArray *loads;
    guint review;
};

static void pin_free(void *pin)
{
    qn_arena_free(((Pin *)pin)->arena);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pin, pin_free)

static Pin *pin_new(const json_t *selector, GError **error)
{
    QnArena *arena = qn_arena_new();
    g_autoptr(Pin) pin = qn_arena_array(arena, Pin, 1);
    *pin = (Pin){.arena = arena, .demand.language = -1};
    if (!qn_selector_parse(selector, arena, &pin->demand.selector, error))
        return NULL;
    pin->text =
        selector ? qn_arena_own(arena, json_dumps(selector, JSON_COMPACT | JSON_SORT_KEYS), free) : "{}";
    return g_steal_pointer(&pin);
}

static void pinned_free(void *data)
{
    Pinned *pinned = data;
    g_ptr_array_unref(pinned->pins);
    g_hash_table_unref(pinned->failed_on);
    g_free(pinned);
}

static void forgive(Pinned *pinned)
{
    g_hash_table_remove_all(pinned->failed_on);
}

/* Takes over the pin. */
static void remember(QnPins *pins, const char *name, Pin *pin)
{
    Pinned *pinned = g_hash_table_lookup(pins->datasets, name);
    if (!pinned) {
        pinned = g_new0(Pinned, 1);
        pinned->pins = g_ptr_array_new_with_free_func(pin_free);
        pinned->failed_on =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_error_free);
        g_hash_table_insert(pins->datasets, g_strdup(name), pinned);
    }
    for (guint i = pinned->pins->len; i-- > 0;)
        if (g_str_equal(((Pin *)pinned->pins->pdata[i])->text, pin->text))
            g_ptr_array_remove_index(pinned->pins, i);
    g_ptr_array_add(pinned->pins, pin);
    forgive(pinned);
}

static uint64_t targets_of(const Pin *pin, const QnNodeDevice *device)
{
    const QnTargetInfo *target = qn_demand_match(&pin->demand, &device->inventory);
    return target ? qn_target_bit(qn_device_target_number(&device->inventory, target)) : 0;
}

/* Where on a node a version should be pinned. */
static uint64_t wanted_targets(const QnPins *pins, const QnVersion *version, const QnNode *node)
{
    const Pinned *pinned = version && qn_catalog_find(pins->catalog, version->name, NULL) == version
                               ? g_hash_table_lookup(pins->datasets, version->name)
                               : NULL;
    uint64_t targets = 0;
    for (guint i = 0; pinned && i < pinned->pins->len; i++)
        for (uint32_t j = 0; j < node->n_devices; j++)
            targets |= targets_of(pinned->pins->pdata[i], &node->devices[j]);
    return targets;
}

static void review_soon(QnPins *pins);

static void end_load(Load *load, const QnResult *result)
{
    QnPins *pins = load->pins;
    Pinned *pinned = g_hash_table_lookup(pins->datasets, load->version->name);
    if (result->code != QN_OK && result->code != QN_NODE_LOST && pinned &&
        qn_catalog_find(pins->catalog, load->version->name, NULL) == load->version) {
        GError *fault = NULL;
        if (result->code == QN_INPUT_FAILED || load->version->is_damaged)
            qn_version_fail_damaged(load->version, &fault);
        else
            qn_fail(&fault, result->code, "cannot load \"%s\" on %s: %s", load->version->name, load->device,
                    result->detail);
        g_message("%s", fault->message);
        g_hash_table_insert(pinned->failed_on, g_steal_pointer(&load->device), fault);
    }
    g_ptr_array_remove_fast(pins->loads, load);
    qn_version_release(load->version);
    g_free(load->device);
    g_free(load);
    review_soon(pins);
}

static void on_message(const QnMessage *message, void *context)
{
    Load *load = context;
    if (message->type == QN_MESSAGE_NEED && !qn_version_send(load->version, message->ticket, 0, NULL))
        qn_cluster_send(load->pins->cluster,
                        (QnMessage){.type = QN_MESSAGE_CANCEL, .ticket = message->ticket});
    if (message->type == QN_MESSAGE_DONE) {
        g_autoptr(QnArena) arena = qn_arena_new();
        QnResult result = qn_message_read_result(message, arena);
        end_load(load, &result);
    }
}

static void start_load(QnPins *pins, QnVersion *version, const QnNodeDevice *device, uint32_t target)
{
    for (guint i = 0; i < pins->loads->len; i++) {
        const Load *other = pins->loads->pdata[i];
        if (other->version == version && other->node == device->node && other->target == target)
            return;
    }
    Load *load = g_new(Load, 1);
    *load = (Load){pins, qn_version_hold(version), device->node, g_strdup(device->inventory.id), target};
    g_ptr_array_add(pins->loads, load);
    QnNeed need = {.block = version->id, .size_bytes = qn_array_size_bytes(&version->array)};
    QnOrder order = {.target = target,
                     .timeout_ms = LOAD_TIMEOUT_MS,
                     .footprint.block_bytes = need.size_bytes,
                     .needs = {1, &need}};
    uint64_t ticket = qn_cluster_open_ticket(pins->cluster, device->node, on_message, load);
    qn_cluster_send_coded(pins->cluster, (QnMessage){.type = QN_MESSAGE_RUN, .ticket = ticket}, qn_code_order,
                          &order);
}

static void load_missing(QnPins *pins, const Pinned *pinned, QnVersion *version, const QnNode *node)
{
    const QnBlockState *block = g_hash_table_lookup(node->blocks, &version->id);
    uint64_t missing = wanted_targets(pins, version, node) & ~(block ? block->loaded & block->pinned : 0);
    for (const QnNodeDevice *device = node->devices; device < node->devices + node->n_devices; device++)
        for (uint32_t target = 0; target < QN_MAX_TARGETS; target++)
            if (missing & qn_device_targets(&device->inventory) & qn_target_bit(target) &&
                !g_hash_table_contains(pinned->failed_on, device->inventory.id))
                start_load(pins, version, device, target);
}

static uint64_t unwanted_targets(const QnPins *pins, const QnBlockState *block, const QnNode *node)
{
    return block->pinned
               ? block->pinned & ~wanted_targets(pins, qn_catalog_find_id(pins->catalog, block->id), node)
               : 0;
}

/* Pins go before others come, since they may want the same room. */
static void review(QnPins *pins)
{
    const GPtrArray *nodes = qn_cluster_nodes(pins->cluster);
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        GHashTableIter iterator;
        void *name, *value;
        for (g_hash_table_iter_init(&iterator, node->blocks);
             g_hash_table_iter_next(&iterator, NULL, &value);) {
            QnBlockState unwanted = {.id = ((QnBlockState *)value)->id,
                                     .pinned = unwanted_targets(pins, value, node)};
            if (unwanted.pinned)
                qn_cluster_tell(node, QN_MESSAGE_UNPIN, unwanted);
        }
        for (g_hash_table_iter_init(&iterator, pins->datasets);
             node->is_open && g_hash_table_iter_next(&iterator, &name, &value);) {
            QnVersion *version = qn_catalog_find(pins->catalog, name, NULL);
            if (version && qn_array_size_bytes(&version->array) > 0)
                load_missing(pins, value, version, node);
        }
    }
}

static gboolean on_review(void *context)
{
    ((QnPins *)context)->review = 0;
    review(context);
    return G_SOURCE_REMOVE;
}

static void review_soon(QnPins *pins)
{
    if (!pins->review)
        pins->review = g_idle_add_full(G_PRIORITY_DEFAULT, on_review, pins, NULL);
}

static void on_device(const QnNodeDevice *device, bool is_open, void *context)
{
    QnPins *pins = context;
    GHashTableIter iterator;
    Pinned *pinned;
    for (g_hash_table_iter_init(&iterator, pins->datasets);
         is_open && g_hash_table_iter_next(&iterator, NULL, (void **)&pinned);) {
        g_hash_table_remove(pinned->failed_on, device->inventory.id);
        review_soon(pins);
    }
}

static void on_block(QnNode *node G_GNUC_UNUSED, const QnBlockState *block, void *context)
{
    if (block->pinned)
        review_soon(context);
}

static void on_dataset(const char *name, void *context)
{
    QnPins *pins = context;
    Pinned *pinned = g_hash_table_lookup(pins->datasets, name);
    if (!pinned)
        return;
    forgive(pinned);
    if (!qn_catalog_find(pins->catalog, name, NULL))
        g_hash_table_remove(pins->datasets, name);
    review(pins);
}

QnPins *qn_pins_open(QnStore *store, QnCluster *cluster, QnCatalog *catalog, GError **error)
{
    g_autoptr(QnPins) pins = g_new(QnPins, 1);
    *pins = (QnPins){store,
                     cluster,
                     catalog,
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, pinned_free),
                     g_ptr_array_new(),
                     0};
    g_autoptr(QnArena) arena = qn_arena_new();
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(QnPinRow));
    if (!qn_store_list_pins(store, arena, rows, error))
        return NULL;
    for (guint i = 0; i < rows->len; i++) {
        const QnPinRow *row = &g_array_index(rows, QnPinRow, i);
        g_autoptr(json_t) selector = json_loads(row->selector, 0, NULL);
        Pin *pin = pin_new(selector, error);
        if (!pin)
            return NULL;
        remember(pins, row->dataset, pin);
    }
    qn_cluster_watch(cluster, (QnClusterWatch){on_device, on_block, pins});
    qn_catalog_watch(catalog, on_dataset, pins);
    return g_steal_pointer(&pins);
}

void qn_pins_close(QnPins *pins)
{
    g_clear_handle_id(&pins->review, g_source_remove);
    g_hash_table_unref(pins->datasets);
    g_ptr_array_unref(pins->loads);
    g_free(pins);
}

bool qn_pins_add(QnPins *pins, const QnVersion *version, const json_t *selector, GError **error)
{
    g_autoptr(Pin) pin = pin_new(selector, error);
    if (!pin || !qn_fit_check_each(pins->cluster, &pin->demand, qn_array_size_bytes(&version->array), error))
        return false;
    qn_store_put_pin(pins->store, (QnPinRow){version->name, pin->text});
    if (!qn_store_commit(pins->store, error))
        return false;
    remember(pins, version->name, g_steal_pointer(&pin));
    review(pins);
    return true;
}

static bool overlap(const QnPins *pins, const Pin *first, const Pin *second)
{
    const GPtrArray *nodes = qn_cluster_nodes(pins->cluster);
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        for (uint32_t j = 0; j < node->n_devices; j++)
            if (targets_of(first, &node->devices[j]) && targets_of(second, &node->devices[j]))
                return true;
    }
    return g_str_equal(first->text, second->text) || g_str_equal(second->text, "{}");
}

bool qn_pins_remove(QnPins *pins, const char *name, const json_t *selector, bool must_be_equal,
                    GError **error)
{
    g_autoptr(Pin) given = pin_new(selector, error);
    Pinned *pinned = g_hash_table_lookup(pins->datasets, name);
    if (!given || !pinned)
        return given;
    g_autoptr(GPtrArray) going = g_ptr_array_new();
    for (guint i = 0; i < pinned->pins->len; i++) {
        Pin *pin = pinned->pins->pdata[i];
        if (must_be_equal ? g_str_equal(pin->text, given->text) : overlap(pins, pin, given)) {
            qn_store_drop_pin(pins->store, (QnPinRow){name, pin->text});
            g_ptr_array_add(going, pin);
        }
    }
    if (!qn_store_commit(pins->store, error))
        return false;
    for (guint i = 0; i < going->len; i++)
        g_ptr_array_remove(pinned->pins, going->pdata[i]);
    forgive(pinned);
    if (pinned->pins->len == 0)
        g_hash_table_remove(pins->datasets, name);
    review(pins);
    return true;
}

json_t *qn_pins_list(const QnPins *pins, const char *name)
{
    const Pinned *pinned = g_hash_table_lookup(pins->datasets, name);
    json_t *list = json_array();
    for (guint i = 0; pinned && i < pinned->pins->len; i++)
        json_array_append_new(list, json_loads(((const Pin *)pinned->pins->pdata[i])->text, 0, NULL));
    return list;
}

bool qn_pins_are_busy(const QnPins *pins, const QnVersion *version)
{
    for (guint i = 0; i < pins->loads->len; i++)
        if (((const Load *)pins->loads->pdata[i])->version == version)
            return true;
    const GPtrArray *nodes = qn_cluster_nodes(pins->cluster);
    for (guint i = 0; i < nodes->len; i++) {
        const QnBlockState *block =
            g_hash_table_lookup(((const QnNode *)nodes->pdata[i])->blocks, &version->id);
        if (block && unwanted_targets(pins, block, nodes->pdata[i]))
            return true;
    }
    return false;
}

const GError *qn_pins_fault(const QnPins *pins, const char *name, const json_t *selector)
{
    const Pinned *pinned = g_hash_table_lookup(pins->datasets, name);
    g_autoptr(Pin) pin = pinned ? pin_new(selector, NULL) : NULL;
    const GPtrArray *nodes = qn_cluster_nodes(pins->cluster);
    for (guint i = 0; pin && i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        for (const QnNodeDevice *device = node->devices; device < node->devices + node->n_devices; device++) {
            const GError *fault = g_hash_table_lookup(pinned->failed_on, device->inventory.id);
            if (fault && targets_of(pin, device))
                return fault;
        }
    }
    return NULL;
}
