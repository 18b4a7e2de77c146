/* A job from its acceptance until its end is stored: its state, and what has happened to it since it was
 * last saved. The transitions here have no effect beyond the record. Counted references, main loop only. */
#pragma once

#include "job/split.h"
#include "jobs/recipe.h"
#include "jobs/trace.h"
#include "scheduler/placer.h"

typedef struct {
    int64_t id;
    const char *type;
    char *data; /* NULL for `done`, whose data is the job */
} QnRecordEvent;

typedef struct {
    QnArena *arena; /* holds this and its bytes */
    const char *name;
    int64_t index;
    QnArray array;
    bool is_shown;      /* as a snapshot or an output */
    QnVersion *version; /* that it becomes if the job succeeds, or NULL */
} QnRecordArray;

typedef struct {
    const char *node, *device;
    QnDeviceKind kind;
    QnBackendId backend;
    bool is_emulated;
} QnPlacement;

enum { QN_NO_PART = -1 };

typedef struct {
    QnRows rows;
    QnPlacement placement; /* empty while it waits */
    bool is_done;
} QnPartState;

typedef struct QnRecord {
    QnWant want; /* its id is also when it was submitted, in microseconds since 1970 */
    QnArena *arena;
    const QnJob *job;
    QnRecipe recipe;

    QnState state;     /* queued or running: an end is not shown until it is stored */
    QnState end_state; /* QN_QUEUED until it has ended */
    int64_t attempts, losses, false_starts;
    bool was_bystander; /* on a node that was lost */
    int64_t started_us, finished_us;
    struct QnAttempt *attempt;           /* while it is on a node */
    struct QnBinding *binding;           /* while it waits for other jobs or for URLs */
    struct QnVerification *verification; /* while its reference runs */
    const char *verdict;                 /* its `verify`, as JSON, once that is known */
    struct QnParts *parts;               /* of a split job, once it has been cut */
    GList uncut_link;                    /* until then */
    QnTrace trace;

    /* Of the latest attempt. */
    QnPlacement placement;
    QnPartState *part_states;
    uint32_t n_parts;
    uint64_t rows_done;
    int64_t most_part_losses;
    int64_t speaker; /* the part that its latest events are about, or QN_NO_PART */
    QnResult result;
    int64_t network_bytes, download_ns;
    GString *log;
    size_t log_bytes_told;
    int64_t *n_snapshots; /* by slot */
    int64_t n_snapshots_in_all;
    uint64_t snapshot_bytes, max_snapshot_bytes; /* the limit is 0 if there is none */

    /* Not yet saved. */
    GArray *events;
    GPtrArray *arrays;
    int64_t last_event_id;
    uint32_t n_unsynced; /* files of its arrays; and one more while it is being verified */
    bool is_stored, is_dirty, has_stored_arrays, has_stale_arrays;
    bool can_wait; /* nobody has been told of it or of its id, so others' commits need not include it */
} QnRecord;

/* Its recipe and its job are empty. A thread that has the record to itself may call these two. */
QnRecord *qn_record_new(void);
void qn_record_set_job(QnRecord *record, const QnJob *job);
QnRecord *qn_record_ref(QnRecord *record);
void qn_record_unref(QnRecord *record);

static inline QnRecord *qn_record_of(const QnWant *want)
{
    return (QnRecord *)want;
}

static inline bool qn_record_has_ended(const QnRecord *record)
{
    return record->end_state != QN_QUEUED;
}

/* The version that a buffer starts as. */
QnVersion *qn_record_version(const QnRecord *record, const QnBuffer *buffer);

/* At first, and again after an attempt was lost. */
void qn_record_queue(QnRecord *record);
/* `device` is NULL for one that has come back. */
void qn_record_place(QnRecord *record, int64_t part, const QnDeviceInventory *device,
                     const QnTargetInfo *target);
/* Begins an attempt, unless one has begun. */
void qn_record_start(QnRecord *record, int64_t ago_ns);
void qn_record_cut(QnRecord *record, const QnRows *rows, uint32_t n_parts);
/* The log, progress and snapshots that follow are that part's. */
void qn_record_listen_to(QnRecord *record, int64_t part);
/* `losses` counts those of the part so far. */
void qn_record_lose_part(QnRecord *record, uint32_t part, int64_t losses);
void qn_record_finish_part(QnRecord *record, uint32_t part, const QnCosts *costs);
void qn_record_log(QnRecord *record, QnBytes text);
void qn_record_progress(QnRecord *record, const QnProgress *progress);
/* Takes over the arena, which holds the array's bytes. `version` may be NULL. */
void qn_record_add_array(QnRecord *record, QnArena *arena, const QnSlotArray *array, bool is_snapshot,
                         QnVersion *version);
/* Copies the result. Only a job that succeeds keeps its outputs. */
void qn_record_end(QnRecord *record, QnState state, const QnResult *result);

/* For a job that has succeeded. With an error it has failed after all, and keeps its outputs but saves
 * nothing. */
void qn_record_judge(QnRecord *record, const char *verdict, const GError *error);

/* Gives up the arrays that have not been saved, with their events. */
void qn_record_shed_arrays(QnRecord *record);

/* Most jobs end before their first save with nothing to tell but their states. Theirs is stored as no events
 * at all, and this gives those events back. */
void qn_record_visit_implied_events(QnState end_state, int64_t after_id, QnEventVisitor visit, void *context);

/* Whether the next save is its last. */
bool qn_record_is_complete(const QnRecord *record);
/* Writes what has not been saved; then, if the commit succeeds, call qn_record_saved. Outputs stay
 * in `arrays`, for the jobs that wait for them. */
void qn_record_save(QnRecord *record, QnStore *store);
void qn_record_saved(QnRecord *record);
