/* What finished jobs have taught about how long the next will take: run times for each work on each model of
 * device, and where programs have been compiled. Its size is bounded: what is not used is forgotten. Pure. */
#pragma once

#include "scheduler/want.h"

typedef struct QnHistory QnHistory;

/* Devices that are expected to be equally fast. */
typedef struct {
    uint64_t key;
    QnDeviceKind kind;
} QnModel;

typedef struct {
    int64_t run_ns, compile_ns;
    bool is_known; /* and not guessed from the kind of device */
    /* So much of this work has been done elsewhere that the model should be tried, whatever `run_ns` says,
     * if that takes less than this. */
    int64_t trial_ns;
    const QnDeviceInventory *last_device; /* that was given such work; it may be gone, so only compare it */
} QnEstimate;

QnHistory *qn_history_new(void);
void qn_history_free(QnHistory *history);

QnEstimate qn_history_estimate(QnHistory *history, const QnWant *want, QnModel model);
/* The nodes of one host share their compiled programs. */
bool qn_history_has_compiled(const QnHistory *history, const QnWant *want, QnModel model, const char *host);

void qn_history_note_sent(QnHistory *history, const QnWant *want, QnModel model,
                          const QnDeviceInventory *device);
/* It was given up after so long, and would have taken at least that. */
void qn_history_note_given_up(QnHistory *history, const QnWant *want, QnModel model, int64_t elapsed_ns);
void qn_history_learn(QnHistory *history, const QnWant *want, QnModel model, const char *host,
                      const QnCosts *costs);
