#include "jobs/recipe.h"

/* What a dependency is bound to once it has succeeded, after which that job may be deleted. */
enum { SUCCEEDED = -1 };

void qn_recipe_complete(QnRecipe *recipe, const json_t *json, QnUploads parts, bool is_in_array)
{
    QnArena *arena = recipe->arena;
    QnUpload text = recipe->inputs.items[0];
    if (parts.count > 1)
        *(recipe->inputs.items = qn_arena_array(arena, QnUpload, parts.count)) = text;
    for (const QnUpload *part = parts.items; part < parts.items + parts.count; part++)
        if (!g_str_equal(part->name, QN_JOB_PART) && qn_job_takes_upload(json, part, is_in_array))
            recipe->inputs.items[recipe->inputs.count++] =
                (QnUpload){qn_arena_text(arena, part->name), qn_extent_hold(part->content, arena)};
    recipe->references = qn_job_list_references(json, arena);
    recipe->versions = qn_arena_array(arena, QnVersion *, recipe->references.count);

    QnTexts after = qn_job_list_after(json, arena);
    recipe->dependencies = qn_arena_array(arena, QnDependency, after.count + recipe->references.count);
    for (recipe->n_after = 0; recipe->n_after < after.count; recipe->n_after++)
        recipe->dependencies[recipe->n_dependencies++].text = after.items[recipe->n_after];
    each_reference (recipe, reference)
        if (reference->kind == QN_REFERENCE_OUTPUT && reference->output)
            recipe->dependencies[recipe->n_dependencies++] =
                (QnDependency){reference->target, .reference = reference};
}

static QnVersion *hold(QnRecipe *recipe, QnVersion *version)
{
    return qn_arena_own(recipe->arena, qn_version_hold(version), (GDestroyNotify)qn_version_release);
}

static void attach(QnRecipe *recipe, QnReference *reference, QnVersion *version)
{
    recipe->versions[reference - recipe->references.items] = hold(recipe, version);
    reference->is_bound = true;
    reference->block = version->id;
    reference->array = version->array;
}

void qn_recipe_bind(QnRecipe *recipe, QnReference *reference, QnVersion *version)
{
    attach(recipe, reference, version);
    recipe->has_new_bindings = true;
}

void qn_recipe_bind_function(QnRecipe *recipe, QnVersion *function)
{
    recipe->function = hold(recipe, function);
    recipe->has_new_bindings = true;
}

void qn_recipe_note_success(QnRecipe *recipe, QnDependency *dependency, QnVersion *output)
{
    if (output)
        attach(recipe, dependency->reference, output);
    dependency->has_succeeded = true;
    dependency->next = recipe->unsaved;
    recipe->unsaved = dependency;
}

bool qn_recipe_is_bound(const QnRecipe *recipe)
{
    each_reference (recipe, reference)
        if (!reference->is_bound)
            return false;
    each_dependency (recipe, dependency)
        if (!dependency->has_succeeded)
            return false;
    return true;
}

bool qn_recipe_blame_reference(const QnReference *reference, const char *key, GError **error)
{
    return qn_fail_at_key(error, key ? key : qn_reference_keys[reference->kind]) ||
           qn_fail_at_key(error, reference->buffer) || qn_fail_at(error, "/buffers");
}

bool qn_recipe_blame_dependency(const QnRecipe *recipe, const QnDependency *dependency, GError **error)
{
    return dependency->reference ? qn_recipe_blame_reference(dependency->reference, NULL, error)
                                 : qn_fail_at(error, "/after/%td", dependency - recipe->dependencies);
}

json_t *qn_recipe_load(const QnUpload *text, GError **error)
{
    size_t size = text->content.size_bytes;
    g_autofree char *bytes = g_malloc(size);
    return qn_extent_read_all(&text->content, bytes, error) ? qn_json_load((QnBytes){bytes, size}, error)
                                                            : NULL;
}

const QnJob *qn_recipe_parse(const QnRecipe *recipe, const json_t *json, bool is_function,
                             const QnFiles *files, QnArena *arena, GError **error)
{
    const QnFunction *function = recipe->function ? recipe->function->function : NULL;
    QnUploads own = function ? function->parts : (QnUploads){0};
    g_autofree QnUpload *parts = g_new(QnUpload, recipe->inputs.count + own.count);
    /* A program is whole only once its steps have named the kernels to compile. */
    const QnJob *parsed = function && !function->job->lacks_steps ? function->job : NULL;
    QnMaterials materials = {{0, parts}, recipe->references, qn_files_folder(files), is_function, parsed};
    for (uint32_t i = 1; i < recipe->inputs.count; i++)
        parts[materials.uploads.count++] = recipe->inputs.items[i];
    for (uint32_t i = 0; i < own.count; i++)
        parts[materials.uploads.count++] = own.items[i];
    return qn_job_parse(json, &materials, arena, error);
}

const QnJob *qn_recipe_parse_again(const QnRecipe *recipe, const QnFiles *files, QnArena *arena,
                                   GError **error)
{
    g_autoptr(json_t) json = qn_recipe_load(recipe->inputs.items, error);
    if (json && recipe->function) {
        g_autoptr(json_t) call = json;
        json = qn_job_expand_call(call, recipe->function->function->json,
                                  (QnUploads){recipe->inputs.count - 1, recipe->inputs.items + 1}, error);
    }
    return json ? qn_recipe_parse(recipe, json, false, files, arena, error) : NULL;
}

/* No buffer can have such a name. */
static char *binding_name(const QnRecipe *recipe, const QnDependency *dependency)
{
    return g_strdup_printf("(dependency %td)", dependency - recipe->dependencies);
}

static void save_reference(const QnRecipe *recipe, const QnReference *reference, QnStore *store, int64_t id)
{
    const QnVersion *version = reference ? recipe->versions[reference - recipe->references.items] : NULL;
    if (version)
        qn_store_put_binding(store, id, reference->buffer, version->id);
}

static void save_dependency(const QnRecipe *recipe, const QnDependency *dependency, QnStore *store,
                            int64_t id)
{
    g_autofree char *name = binding_name(recipe, dependency);
    qn_store_put_binding(store, id, name, dependency->has_succeeded ? SUCCEEDED : dependency->id);
}

void qn_recipe_save(const QnRecipe *recipe, QnStore *store, int64_t id, bool is_stored)
{
    for (uint32_t i = 0; !is_stored && i < recipe->inputs.count; i++)
        qn_store_put_input(store, id, &recipe->inputs.items[i]);
    if (!recipe->has_new_bindings) {
        for (const QnDependency *dependency = recipe->unsaved; dependency; dependency = dependency->next) {
            save_reference(recipe, dependency->reference, store, id);
            save_dependency(recipe, dependency, store, id);
        }
        return;
    }
    if (recipe->function)
        qn_store_put_binding(store, id, QN_FUNCTION_BINDING, recipe->function->id);
    each_reference (recipe, reference)
        save_reference(recipe, reference, store, id);
    each_dependency (recipe, dependency)
        save_dependency(recipe, dependency, store, id);
}

void qn_recipe_saved(QnRecipe *recipe)
{
    recipe->has_new_bindings = false;
    recipe->unsaved = NULL;
}

void qn_recipe_restore(QnRecipe *recipe, QnStore *store, const QnCatalog *catalog, int64_t id)
{
    each_reference (recipe, reference) {
        QnVersion *version = qn_catalog_find_id(catalog, qn_store_get_binding(store, id, reference->buffer));
        if (version)
            qn_recipe_bind(recipe, reference, version);
    }
    each_dependency (recipe, dependency) {
        g_autofree char *name = binding_name(recipe, dependency);
        dependency->id = qn_store_get_binding(store, id, name);
        dependency->has_succeeded = dependency->id == SUCCEEDED;
    }
    qn_recipe_saved(recipe);
}
