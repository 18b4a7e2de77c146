/* The store's rows for datasets: their versions, the jobs that are bound to those, and pins. As in store.h,
 * writes wait for a commit, and what is read lives in `arena`. */
#pragma once

#include "store/store.h"

typedef struct {
    int64_t id;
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
void qn_store_retire_name(QnStore *store, const char *name);
/* Does nothing to one that is current, or that a stored job is bound to. */
void qn_store_drop_version(QnStore *store, int64_t id);
/* Appends a QnVersionRow, without its bytes, for each. */
bool qn_store_list_versions(QnStore *store, QnArena *arena, GArray *rows, GError **error);
bool qn_store_get_version(QnStore *store, int64_t id, QnArena *arena, QnArray *array, GError **error);

void qn_store_put_binding(QnStore *store, int64_t job, const char *buffer, int64_t version);
/* The version, or 0 if the buffer is bound to none. */
int64_t qn_store_get_binding(QnStore *store, int64_t job, const char *buffer);

void qn_store_put_pin(QnStore *store, QnPinRow pin);
/* All of the dataset's, if the selector is NULL. */
void qn_store_drop_pin(QnStore *store, QnPinRow pin);
bool qn_store_list_pins(QnStore *store, QnArena *arena, GArray *rows, GError **error);
