/* Foresees the arrays that jobs will give, so that the jobs that wait for them can be checked at submission.
 * Any thread. */
#pragma once

#include "jobs/recipe.h"

/* Of one job that a dependency names. An output that it will not have is refused. */
bool qn_outlook_take(const QnJob *job, QnRecipe *recipe, const QnDependency *dependency, GError **error);

/* Of the earlier entries of an array. It starts zeroed, but for `is_needed`. */
typedef struct {
    bool is_needed;
    GPtrArray *jobs;
    GHashTable *savers; /* the latest job that saves each dataset */
} QnOutlook;

void qn_outlook_add(QnOutlook *outlook, const QnJob *job);
bool qn_outlook_apply(const QnOutlook *outlook, QnRecipe *recipe, GError **error);
void qn_outlook_clear(QnOutlook *outlook);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QnOutlook, qn_outlook_clear)
