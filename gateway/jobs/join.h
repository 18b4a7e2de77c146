/* Makes a split job's results from those of its parts, in files unless they are small: slices go to their
 * places as they come, and reductions are combined in the order of the parts. The work is done in the
 * background, a piece at a time. Main loop only. */
#pragma once

#include "background.h"
#include "job/split.h"
#include "jobs/record.h"

typedef struct QnJoin QnJoin;

/* `done` is called once, when every part has been joined or at the first failure, unless the job has ended by
 * then. The join lives as long as the record, which it holds while it is at work. */
QnJoin *qn_join_new(QnRecord *record, uint32_t n_parts, QnFiles *files, QnBackground *background,
                    void (*done)(const GError *error, void *context), void *context);

/* Takes over the arena, which holds a part's results, one for each of the job's. */
void qn_join_add(QnJoin *join, uint32_t part, QnRows own, QnArena *arena, const QnSlotArray *results,
                 uint32_t n_results);

/* A result, once all is done. Its file is a temporary one in the store's folder. */
const QnArray *qn_join_result(const QnJoin *join, uint32_t slot);
