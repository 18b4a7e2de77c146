/* Works out a step's numbers in a scope, and checks them. The worker does so to run the step; the gateway
 * does so beforehand, to refuse what is already plain at submission. Errors point within the step. */
#pragma once

#include "blas/call.h"
#include "job/job.h"

/* In bytes. */
typedef struct {
    uint64_t offset_bytes, to_offset_bytes, size_bytes;
    uint8_t element[QN_MAX_ELEMENT_BYTES];
} QnRange;

typedef struct {
    int64_t from, by;
    uint64_t n_rounds; /* UINT64_MAX without a bound */
} QnRounds;

bool qn_resolve_value(const QnValue *value, QnDtype dtype, const QnScope *scope, void *element,
                      GError **error);
/* The offset of a buffer argument. */
bool qn_resolve_offset(const QnArg *arg, const QnScope *scope, uint64_t *offset_bytes, GError **error);
bool qn_resolve_fill(const QnRangeStep *step, const QnScope *scope, QnRange *range, GError **error);
bool qn_resolve_copy(const QnRangeStep *step, const QnScope *scope, QnRange *range, GError **error);
/* Sets all of `call` but its operands' memory. */
bool qn_resolve_blas(const QnBlasStep *step, const QnScope *scope, QnBlasCall *call, GError **error);
bool qn_resolve_loop(const QnLoopStep *step, const QnScope *scope, QnRounds *rounds, GError **error);
/* Sets all of `launch` but its arguments. `*is_empty` says that a size is 0. */
bool qn_resolve_grid(const QnKernelStep *step, const QnScope *scope, QnLaunch *launch, bool *is_empty,
                     GError **error);
/* Whether the work-groups tile the grid: QN_BAD_LAUNCH if not. */
bool qn_check_groups(const QnKernelStep *step, const QnLaunch *launch, GError **error);

/* A further check of each launch that is foreseen. It fails with QN_UNAVAILABLE where it cannot tell. */
typedef struct {
    bool (*check)(void *context, const QnStep *step, const QnLaunch *launch, const QnScope *scope,
                  GError **error);
    void *context;
} QnLaunchCheck;

/* Follows the steps as far as they can be known without running them. `launches` may be NULL. */
bool qn_job_foresee(const QnJob *job, const QnLaunchCheck *launches, GError **error);
/* The dtype and shape that a name stands for after the last step, or NULL if that cannot be known. */
const QnArray *qn_job_final_array(const QnJob *job, uint16_t slot);
