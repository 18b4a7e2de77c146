/* A job's `split`, and the ordinary jobs that its parts are. */
#pragma once

#include "array/reduce.h"
#include "job/job.h"

enum { QN_MAX_PARTS = 65536 };

typedef enum { QN_SPLIT_WHOLE, QN_SPLIT_SLICED, QN_SPLIT_REDUCED } QnSplitRole;

typedef struct {
    QnSplitRole role;
    QnReduction reduction;
} QnSplitBuffer;

/* The variables that a part's steps gain. */
enum { QN_PART_FIRST, QN_PART_ROWS, QN_PART_INDEX, QN_OWN_FIRST, QN_OWN_ROWS, QN_N_PART_VARIABLES };

typedef struct QnSplit {
    uint64_t rows, halo, multiple_of;
    uint64_t n_parts;       /* 0 if the service chooses */
    QnSplitBuffer *buffers; /* by slot */
    uint16_t variables[QN_N_PART_VARIABLES];
} QnSplit;

typedef struct {
    uint64_t first, count;
} QnRows;

/* How many runs of `multiple_of` rows there are; the last may be short. At least 1. */
uint64_t qn_split_n_grains(const QnSplit *split);
QnRows qn_split_rows_of_grains(const QnSplit *split, uint64_t first, uint64_t end);
/* The most grains in a part that the service chooses: few enough for a kernel to index with an int. */
uint64_t qn_split_most_grains(const QnJob *job);
/* Of `n_parts`, which is at most the count of grains. */
QnRows qn_split_equal_cut(const QnSplit *split, uint64_t index, uint64_t n_parts);
QnRows qn_split_add_halo(const QnSplit *split, QnRows own);

uint64_t qn_array_row_bytes(const QnArray *array);

/* The job that computes those rows. It borrows from `job`, and has no split. A slice of a block still has the
 * whole one's id. */
QnJob *qn_job_part(const QnJob *job, uint64_t index, QnRows own, QnArena *arena);
/* A copy that does all the rows at once. Its reduced buffers start as they were declared. */
QnJob *qn_job_unsplit(const QnJob *job, QnArena *arena);
/* These two give the job itself if it is not split. The first part that it might have, for checking: */
const QnJob *qn_job_first_part(const QnJob *job, QnArena *arena);
/* A part as large as the largest must be, however finely the job is cut. */
const QnJob *qn_job_least_part(const QnJob *job, QnArena *arena);
