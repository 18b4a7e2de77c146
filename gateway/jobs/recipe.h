/* All that a job is parsed from, and so all that is stored of it until it ends: its text and parts as they
 * were sent, and what the names in that text have been bound to. It lives in its record's arena. */
#pragma once

#include "datasets/function.h"

/* The name of the input that holds the job's own JSON, and of the binding to the function that it calls. */
#define QN_JOB_PART "job"
#define QN_FUNCTION_BINDING "(function)"

/* Another job that must succeed first. */
typedef struct QnDependency {
    const char *text;
    QnReference *reference; /* that takes its output; NULL if it is listed in `after` */
    int64_t id;             /* 0 for an entry of the same array, until that is accepted */
    uint32_t entry;
    bool has_succeeded;
    /* It is in one list at a time: of its recipe's that wait for the same job, and then of the unsaved. */
    struct QnDependency *next;
} QnDependency;

typedef struct {
    QnArena *arena;
    QnUploads inputs; /* its text is the first */
    QnVersion *function;
    QnReferences references;
    QnVersion **versions;             /* by reference, where it is bound to one */
    uint32_t n_dependencies, n_after; /* those in `after` come first */
    QnDependency *dependencies;
    bool has_new_bindings; /* so that all are to be saved */
    QnDependency *unsaved; /* successes, saved one by one since a job may wait for thousands */
} QnRecipe;

#define each_reference(recipe, reference)                                                                    \
    for (QnReference * (reference) = (recipe)->references.items;                                             \
         (reference) < (recipe)->references.items + (recipe)->references.count; (reference)++)
#define each_dependency(recipe, dependency)                                                                  \
    for (QnDependency * (dependency) = (recipe)->dependencies;                                               \
         (dependency) < (recipe)->dependencies + (recipe)->n_dependencies; (dependency)++)

/* Takes from a request what the job, with any call expanded, refers to. `inputs` has room for all the parts.
 */
void qn_recipe_complete(QnRecipe *recipe, const json_t *json, QnUploads parts, bool is_in_array);

/* These hold the version for as long as the recipe lives. Main loop only. */
void qn_recipe_bind(QnRecipe *recipe, QnReference *reference, QnVersion *version);
void qn_recipe_bind_function(QnRecipe *recipe, QnVersion *function);
/* `output` is NULL for a job that is listed in `after`. */
void qn_recipe_note_success(QnRecipe *recipe, QnDependency *dependency, QnVersion *output);
bool qn_recipe_is_bound(const QnRecipe *recipe);

/* Both set the error's pointer, and are false. */
bool qn_recipe_blame_reference(const QnReference *reference, const char *key, GError **error);
bool qn_recipe_blame_dependency(const QnRecipe *recipe, const QnDependency *dependency, GError **error);

/* These only read it, on any thread. */
json_t *qn_recipe_load(const QnUpload *text, GError **error);
const QnJob *qn_recipe_parse(const QnRecipe *recipe, const json_t *json, bool is_function,
                             const QnFiles *files, QnArena *arena, GError **error);
/* From its own text, with its references as they are now. */
const QnJob *qn_recipe_parse_again(const QnRecipe *recipe, const QnFiles *files, QnArena *arena,
                                   GError **error);

/* Writes its inputs, unless they are stored, and the bindings that have changed. If the commit succeeds, call
 * qn_recipe_saved. */
void qn_recipe_save(const QnRecipe *recipe, QnStore *store, int64_t id, bool is_stored);
void qn_recipe_saved(QnRecipe *recipe);
/* Takes back the bindings of a stored job that is complete. */
void qn_recipe_restore(QnRecipe *recipe, QnStore *store, const QnCatalog *catalog, int64_t id);
