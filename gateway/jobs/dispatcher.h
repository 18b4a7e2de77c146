/* What the files of dispatch share: dispatch.c feeds the placer, attempt.c follows a job or a part on its
 * device, arrival.c stores arrays, and parts.c keeps a split job's account. */
#pragma once

#include "background.h"
#include "jobs/dispatch.h"

struct QnDispatch {
    QnCluster *cluster;
    QnFiles *files;
    QnCatalog *catalog;
    QnBackground *background;
    QnPlacer *placer;
    void (*on_change)(QnRecord *record, bool is_urgent, void *context);
    void *context;
    bool is_stopping;
    uint32_t n_syncing;
    guint alarm;
    int64_t alarm_ns;
    GQueue uncut; /* split jobs that wait for a device to be cut for */
    guint cut_later;
};

typedef struct {
    QnWant want;
    QnRecord *record;
    struct QnAttempt *attempt; /* while it is on a node */
    int64_t losses, false_starts;
} QnPart;

/* It lasts until the node is done with it, and holds the record until then. */
typedef struct QnAttempt {
    QnDispatch *dispatch;
    QnRecord *record;
    QnPart *part; /* NULL for a whole job */
    const QnJob *job;
    QnArena *arena; /* of a part: its job, and its results until it is done */
    QnStay *stay;
    QnStint stint;
    uint64_t ticket, memory_bytes;
    GPtrArray *saves;     /* the versions that the job's saves become, if it has any */
    QnSlotArray *results; /* of a part */
    uint32_t n_results;
    bool has_device, is_abandoned;
} QnAttempt;

/* dispatch.c */
void qn_dispatch_step(QnDispatch *dispatch, QnEvent event);
void qn_dispatch_fail(QnDispatch *dispatch, QnRecord *record, const GError *error);
/* Takes a job or a part from the placer, or from its node. `attempt` may be NULL. */
void qn_dispatch_withdraw(QnDispatch *dispatch, QnWant *want, QnAttempt *attempt);

/* attempt.c */
void qn_attempt_start(QnDispatch *dispatch, QnStay *stay);
/* Cancels it, and takes no more notice of what it sends. */
void qn_attempt_abandon(QnAttempt *attempt);
/* Of `versions`, which are by save; NULL if the slot is not saved. */
QnVersion *qn_saved_version(const QnJob *job, const GPtrArray *versions, uint32_t slot);

/* arrival.c */
/* Takes a SNAPSHOT or OUTPUT message. */
bool qn_arrival_take(QnAttempt *attempt, const QnMessage *message, GError **error);
/* Adds a result to the record, and gets it onto the disk. `version` may be NULL. */
void qn_arrival_add_result(QnDispatch *dispatch, QnRecord *record, QnSlotArray result, QnVersion *version);

/* parts.c */
/* Cuts the job and offers its parts to the placer. False, with nothing done, if no open device suits it. */
bool qn_parts_start(QnDispatch *dispatch, QnRecord *record);
void qn_parts_withdraw(QnRecord *record);
const QnJob *qn_part_job(const QnPart *part, QnArena *arena);
/* Whether a node should keep what its part saves there. */
bool qn_part_keeps(const QnPart *part, uint32_t slot);
/* Takes the results and the arena of an attempt that has succeeded. */
void qn_part_finish(QnAttempt *attempt, const QnResult *result);
