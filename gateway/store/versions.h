/* The store's rows for versions, for what unfinished jobs are bound to, and for pins. As in store.h,
 * writes wait for a commit, and what is read lives in `arena`. */
#pragma once

#include "store/store.h"

/* These numbers are stored. An output is one that other jobs take as an input, and is never current. */
typedef enum { QN_VERSION_DATASET, QN_VERSION_FUNCTION, QN_VERSION_OUTPUT, QN_N_VERSION_KINDS } QnVersionKind;

typedef struct {
    int64_t id;
    QnVersionKind kind;
    const char *name;
    bool is_current;
    uint64_t checksum;
    QnArray array;
} QnVersionRow;

typedef struct {
    const char *dataset, *selector; /* the second is JSON */
} QnPinRow;

/* A current one takes its name from any other. */
void qn_store_put_version(QnStore *store, const QnVersionRow *row);
/* The name has no current version from now on. */
void qn_store_retire_name(QnStore *store, QnVersionKind kind, const char *name);
/* Does nothing to one that is current, or that a stored job is bound to. */
void qn_store_drop_version(QnStore *store, int64_t id);
/* Appends a QnVersionRow, without its bytes, for each. */
bool qn_store_list_versions(QnStore *store, QnArena *arena, GArray *rows, GError **error);
bool qn_store_get_version(QnStore *store, int64_t id, QnArena *arena, QnArray *array, GError **error);

/* What a name in a job's text stands for: the id of a version, or of another job. It reads as 0 if it is not
 * bound. */
void qn_store_put_binding(QnStore *store, int64_t job, const char *name, int64_t target);
int64_t qn_store_get_binding(QnStore *store, int64_t job, const char *name);

void qn_store_put_pin(QnStore *store, QnPinRow pin);
/* All of the dataset's, if the selector is NULL. */
void qn_store_drop_pin(QnStore *store, QnPinRow pin);
bool qn_store_list_pins(QnStore *store, QnArena *arena, GArray *rows, GError **error);
