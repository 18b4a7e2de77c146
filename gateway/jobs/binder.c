#include "jobs/binder.h"

#include "array/checksum.h"
#include "background.h"
#include "jobs/document.h"
#include "jobs/url.h"

enum { N_FETCHERS = 8 };

struct QnBinder {
    const QnResolver *resolver;
    QnBinderOwner owner;
    QnBackground *fetchers;
    QnBackground *parser; /* one thread, since the jobs of an array share their files */
    GQueue bindings;
    /* By job id: a tree from the wants of the records that wait for it to their dependencies on it. */
    GHashTable *waiting;
    GQueue ended; /* records */
    guint teller;
};

/* While a thread works on it, that thread alone uses its arena, its results and its record's references. */
typedef struct QnBinding {
    QnBinder *binder;
    QnRecord *record;
    GList link;
    uint32_t n_awaited;
    bool is_on_thread;
    atomic_bool is_withdrawn;
    QnArena *arena;
    const QnJob *job;
    GError *error;
} QnBinding;

QnBinder *qn_binder_new(const QnResolver *resolver, QnBinderOwner owner)
{
    QnBinder *binder = g_new(QnBinder, 1);
    *binder = (QnBinder){
        .resolver = resolver,
        .owner = owner,
        .fetchers = qn_background_new(N_FETCHERS),
        .parser = qn_background_new(1),
        .waiting = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, (GDestroyNotify)g_tree_unref)};
    return binder;
}

void qn_binder_free(QnBinder *binder)
{
    for (GList *link = binder->bindings.head, *next; link; link = next) {
        next = link->next;
        qn_binder_withdraw(((QnBinding *)link->data)->record);
    }
    qn_background_free(binder->fetchers);
    qn_background_free(binder->parser);
    g_clear_handle_id(&binder->teller, g_source_remove);
    g_queue_clear_full(&binder->ended, (GDestroyNotify)qn_record_unref);
    g_hash_table_unref(binder->waiting);
    g_free(binder);
}

static void finish(void *data)
{
    g_autofree QnBinding *binding = data;
    QnBinder *binder = binding->binder;
    QnRecord *record = binding->record;
    g_queue_unlink(&binder->bindings, &binding->link);
    each_dependency (&record->recipe, dependency) {
        GTree *wants = g_hash_table_lookup(binder->waiting, &dependency->id);
        if (wants && g_tree_remove(wants, &record->want) && g_tree_nnodes(wants) == 0)
            g_hash_table_remove(binder->waiting, &dependency->id);
    }
    if (binding->arena)
        qn_arena_own(record->arena, binding->arena, (GDestroyNotify)qn_arena_free);
    if (!binding->is_withdrawn) {
        record->binding = NULL;
        if (binding->job)
            qn_record_set_job(record, binding->job);
        binder->owner.on_bound(record, binding->error, binder->resolver->context);
    }
    g_clear_error(&binding->error);
    qn_record_unref(record);
}

void qn_binder_withdraw(QnRecord *record)
{
    QnBinding *binding = g_steal_pointer(&record->binding);
    if (!binding)
        return;
    binding->is_withdrawn = true;
    if (!binding->is_on_thread)
        finish(binding);
}

static const QnFiles *files_of(const QnBinding *binding)
{
    return qn_store_files(binding->binder->resolver->store);
}

/* A mistake that only shows with the inputs known is still the job's, unless it lies in a buffer. */
static void parse(void *data)
{
    QnBinding *binding = data;
    binding->job =
        qn_recipe_parse_again(&binding->record->recipe, files_of(binding), binding->arena, &binding->error);
    const char *pointer = binding->error ? qn_error_pointer(binding->error) : NULL;
    if (pointer && g_str_has_prefix(pointer, "/buffers/") && qn_error_code(binding->error) != QN_NO_SPACE)
        binding->error->code = QN_INPUT_FAILED;
}

static void fetch(void *data)
{
    QnBinding *binding = data;
    int64_t deadline_us =
        g_get_monotonic_time() + (int64_t)(binding->record->job->timeout_s * G_USEC_PER_SEC);
    each_reference (&binding->record->recipe, reference) {
        if (reference->kind != QN_REFERENCE_URL || binding->is_withdrawn)
            continue;
        g_auto(QnSpool) spool = {.folder = qn_files_folder(files_of(binding))};
        if (!qn_url_fetch(binding->binder->resolver->config, reference->target, deadline_us,
                          &binding->is_withdrawn, &spool, &binding->error)) {
            qn_recipe_blame_reference(reference, NULL, &binding->error);
            return;
        }
        reference->array.bytes = qn_spool_finish(&spool, binding->arena);
        reference->is_bound = true;
    }
}

static void on_fetched(void *data)
{
    QnBinding *binding = data;
    if (binding->error || binding->is_withdrawn)
        finish(binding);
    else
        qn_background_run(binding->binder->parser, parse, finish, binding);
}

static bool bind_datasets(const QnBinder *binder, QnRecipe *recipe, GError **error)
{
    each_reference (recipe, reference) {
        if (reference->kind != QN_REFERENCE_DATASET || reference->is_bound)
            continue;
        QnVersion *version = qn_catalog_find(binder->resolver->catalog, reference->target, error);
        if (!version) {
            (*error)->code = QN_INPUT_FAILED;
            return qn_recipe_blame_reference(reference, NULL, error);
        }
        qn_recipe_bind(recipe, reference, version);
    }
    return true;
}

static void advance(QnBinding *binding)
{
    QnBinder *binder = binding->binder;
    QnRecipe *recipe = &binding->record->recipe;
    if (binding->error || (binding->n_awaited == 0 && !bind_datasets(binder, recipe, &binding->error))) {
        finish(binding);
        return;
    }
    binder->owner.on_change(binding->record, false, binder->resolver->context);
    if (binding->n_awaited > 0)
        return;
    binding->is_on_thread = true;
    binding->arena = qn_arena_new();
    if (qn_recipe_is_bound(recipe))
        on_fetched(binding);
    else
        qn_background_run(binder->fetchers, fetch, on_fetched, binding);
}

static char *output_name(int64_t id, const char *output)
{
    char text[QN_JOB_ID_BYTES];
    return g_strconcat(qn_job_id_format(id, text), "/", output, NULL);
}

/* A version of its own shares the output's file, and keeps that if the job is deleted. */
static QnVersion *take_stored_output(const QnResolver *resolver, int64_t id, const char *output,
                                     GError **error)
{
    g_autofree char *name = output_name(id, output);
    QnVersion *version = qn_catalog_find_as(resolver->catalog, QN_VERSION_OUTPUT, name, NULL);
    if (version)
        return qn_version_hold(version);
    g_autoptr(QnArena) arena = qn_arena_new();
    QnArray array;
    uint64_t checksum = 0;
    if (!qn_store_get_array(resolver->store, id, output, QN_FINAL_INDEX, arena, &array, NULL)) {
        qn_fail(error, QN_INPUT_FAILED, "there is no output %.160s", name);
        return NULL;
    }
    if (!array.bytes.blob)
        qn_extent_checksum(&array.bytes, &checksum, NULL);
    return qn_catalog_add(resolver->catalog, QN_VERSION_OUTPUT, name, &array, checksum, error);
}

static QnVersion *take_output(const QnResolver *resolver, const QnDependency *dependency,
                              const QnRecord *ended, GError **error)
{
    for (guint i = 0; ended && i < ended->arrays->len; i++) {
        const QnRecordArray *array = ended->arrays->pdata[i];
        if (array->version && array->is_shown && g_str_equal(array->name, dependency->reference->output))
            return qn_version_hold(array->version);
    }
    return take_stored_output(resolver, dependency->id, dependency->reference->output, error);
}

/* For a job that is not live. `ended` is its record, if that is still at hand. */
static bool settle(const QnResolver *resolver, QnRecipe *recipe, QnDependency *dependency,
                   const QnRecord *ended, GError **error)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    QnJobRow row = {.state = ended ? ended->end_state : QN_N_STATES};
    char id[QN_JOB_ID_BYTES];
    if (!ended)
        qn_store_get_job(resolver->store, dependency->id, arena, &row, NULL);
    if (row.state != QN_SUCCEEDED)
        return qn_fail(error, QN_INPUT_FAILED, "the job %s, which this one waits for, %s",
                       qn_job_id_format(dependency->id, id),
                       row.state == QN_FAILED      ? "failed"
                       : row.state == QN_CANCELLED ? "was cancelled"
                                                   : "was deleted");
    g_autoptr(QnVersion) output =
        dependency->reference ? take_output(resolver, dependency, ended, error) : NULL;
    if (dependency->reference && !output)
        return false;
    qn_recipe_note_success(recipe, dependency, output);
    return true;
}

static void await(QnBinder *binder, QnDependency *dependency, QnRecord *record)
{
    GTree *wants = g_hash_table_lookup(binder->waiting, &dependency->id);
    if (!wants)
        g_hash_table_insert(binder->waiting, g_memdup2(&dependency->id, sizeof dependency->id),
                            wants = g_tree_new((GCompareFunc)qn_want_compare));
    dependency->next = g_tree_lookup(wants, &record->want);
    g_tree_insert(wants, &record->want, dependency);
    record->binding->n_awaited++;
}

void qn_binder_add(QnBinder *binder, QnRecord *record)
{
    const QnResolver *resolver = binder->resolver;
    QnRecipe *recipe = &record->recipe;
    QnBinding *binding = record->binding = g_new(QnBinding, 1);
    *binding = (QnBinding){.binder = binder, .record = qn_record_ref(record), .link.data = binding};
    g_queue_push_tail_link(&binder->bindings, &binding->link);
    each_dependency (recipe, dependency) {
        if (dependency->has_succeeded || binding->error)
            continue;
        if (resolver->find_live(dependency->id, resolver->context))
            await(binder, dependency, record);
        else if (!settle(resolver, recipe, dependency, NULL, &binding->error))
            qn_recipe_blame_dependency(recipe, dependency, &binding->error);
    }
    recipe->has_new_bindings = true;
    advance(binding);
}

static void tell(QnBinding *binding, QnDependency *dependency, const QnRecord *ended)
{
    QnRecipe *recipe = &binding->record->recipe;
    for (QnDependency *next; dependency && !binding->error; dependency = next) {
        next = dependency->next;
        binding->n_awaited--;
        if (!settle(binding->binder->resolver, recipe, dependency, ended, &binding->error))
            qn_recipe_blame_dependency(recipe, dependency, &binding->error);
    }
    advance(binding);
}

static gboolean tell_ends(void *context)
{
    QnBinder *binder = context;
    binder->teller = 0;
    for (QnRecord *ended; (ended = g_queue_pop_head(&binder->ended)); qn_record_unref(ended)) {
        g_autofree int64_t *key = NULL;
        g_autoptr(GTree) wants = NULL;
        g_hash_table_steal_extended(binder->waiting, &ended->want.id, (void **)&key, (void **)&wants);
        for (GTreeNode *node = wants ? g_tree_node_first(wants) : NULL; node; node = g_tree_node_next(node))
            tell(qn_record_of(g_tree_node_key(node))->binding, g_tree_node_value(node), ended);
    }
    return G_SOURCE_REMOVE;
}

void qn_binder_note_end(QnBinder *binder, QnRecord *record)
{
    if (!g_hash_table_contains(binder->waiting, &record->want.id))
        return;
    g_queue_push_tail(&binder->ended, qn_record_ref(record));
    if (!binder->teller)
        binder->teller = g_idle_add_full(G_PRIORITY_DEFAULT, tell_ends, binder, NULL);
}

static bool is_awaited(GTree *wants, const char *output)
{
    for (GTreeNode *node = g_tree_node_first(wants); node; node = g_tree_node_next(node))
        for (const QnDependency *dependency = g_tree_node_value(node); dependency;
             dependency = dependency->next)
            if (dependency->reference && g_str_equal(dependency->reference->output, output))
                return true;
    return false;
}

/* It is saved like a dataset, under a name that makes its version an output. */
void qn_binder_keep_outputs(const QnBinder *binder, QnRecord *record)
{
    GTree *wants = g_hash_table_lookup(binder->waiting, &record->want.id);
    if (!wants)
        return;
    QnJob *job = qn_arena_copy(record->arena, record->job, sizeof *job);
    size_t room = job->saves.count + job->outputs.count + 1;
    job->saves.slots = qn_arena_array(record->arena, uint16_t, room);
    job->save_names = qn_arena_array(record->arena, const char *, room);
    for (uint32_t i = 0; i < job->saves.count; i++) {
        job->saves.slots[i] = record->job->saves.slots[i];
        job->save_names[i] = record->job->save_names[i];
    }
    for (const uint16_t *slot = job->outputs.slots; slot < job->outputs.slots + job->outputs.count; slot++) {
        const char *output = job->buffers[*slot].name;
        if (qn_slots_contain(&job->saves, *slot) || !is_awaited(wants, output))
            continue;
        job->save_names[job->saves.count] =
            qn_arena_own(record->arena, output_name(record->want.id, output), g_free);
        job->saves.slots[job->saves.count++] = *slot;
    }
    qn_record_set_job(record, job);
}

char *qn_binder_explain(const QnRecord *record)
{
    char id[QN_JOB_ID_BYTES];
    uint32_t n_awaited = record->binding->n_awaited;
    each_dependency (&record->recipe, dependency) {
        if (dependency->has_succeeded)
            continue;
        qn_job_id_format(dependency->id, id);
        return n_awaited > 1 ? g_strdup_printf("the job %s and %u more", id, n_awaited - 1)
                             : g_strdup_printf("the job %s", id);
    }
    each_reference (&record->recipe, reference)
        if (reference->kind == QN_REFERENCE_URL)
            return g_strdup("its buffers to be fetched from their URLs");
    return g_strdup("its inputs to be checked");
}
