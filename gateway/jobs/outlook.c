#include "jobs/outlook.h"

#include "job/resolve.h"
#include "suggest.h"

static void foresee(const QnJob *job, uint16_t slot, QnReference *reference)
{
    const QnArray *array = qn_job_final_array(job, slot);
    reference->array = array ? (QnArray){.dtype = array->dtype, .shape = array->shape} : (QnArray){0};
}

static void foresee_dataset(const QnJob *job, QnReference *reference)
{
    if (reference->kind != QN_REFERENCE_DATASET || reference->is_bound)
        return;
    if (job->lacks_steps)
        reference->array = (QnArray){0};
    for (uint32_t i = 0; i < job->saves.count; i++)
        if (g_str_equal(job->save_names[i], reference->target))
            foresee(job, job->saves.slots[i], reference);
}

static bool foresee_output(const QnJob *job, QnReference *reference, GError **error)
{
    g_autofree const char **names = g_new0(const char *, job->outputs.count + 1);
    for (uint32_t i = 0; i < job->outputs.count; i++) {
        names[i] = job->buffers[job->outputs.slots[i]].name;
        if (g_str_equal(names[i], reference->output)) {
            foresee(job, job->outputs.slots[i], reference);
            return true;
        }
    }
    g_autofree char *hint = qn_suggest(reference->output, names);
    return qn_fail(error, QN_INVALID_JOB, "that job has no output \"%.128s\"; %s", reference->output, hint) ||
           qn_recipe_blame_reference(reference, "output", error);
}

bool qn_outlook_take(const QnJob *job, QnRecipe *recipe, const QnDependency *dependency, GError **error)
{
    if (dependency->reference)
        return job->lacks_steps || foresee_output(job, dependency->reference, error);
    each_reference (recipe, reference)
        foresee_dataset(job, reference);
    return true;
}

void qn_outlook_add(QnOutlook *outlook, const QnJob *job)
{
    if (!outlook->is_needed)
        return;
    if (!outlook->jobs) {
        outlook->jobs = g_ptr_array_new();
        outlook->savers = g_hash_table_new(g_str_hash, g_str_equal);
    }
    g_ptr_array_add(outlook->jobs, (QnJob *)job);
    for (uint32_t i = 0; i < job->saves.count; i++)
        g_hash_table_insert(outlook->savers, (char *)job->save_names[i], (QnJob *)job);
}

/* A dataset may be saved by a job further up the chain, and the nearer one is the better guess. */
bool qn_outlook_apply(const QnOutlook *outlook, QnRecipe *recipe, GError **error)
{
    if (!outlook->jobs)
        return true;
    each_reference (recipe, reference) {
        const QnJob *saver = g_hash_table_lookup(outlook->savers, reference->target);
        if (saver)
            foresee_dataset(saver, reference);
    }
    each_dependency (recipe, dependency)
        if (!dependency->id &&
            !qn_outlook_take(outlook->jobs->pdata[dependency->entry], recipe, dependency, error))
            return false;
    return true;
}

void qn_outlook_clear(QnOutlook *outlook)
{
    g_clear_pointer(&outlook->jobs, g_ptr_array_unref);
    g_clear_pointer(&outlook->savers, g_hash_table_unref);
}
