/* The immutable versions of datasets, of functions, and of the outputs that other jobs take. A version lasts
 * while it is current or anyone holds it, and then leaves the store and every node. Main loop only. */
#pragma once

#include "cluster/cluster.h"
#include "store/versions.h"

typedef struct QnCatalog QnCatalog;

typedef struct QnVersion {
    QnCatalog *catalog;
    int64_t id; /* also when it was made, in microseconds since 1970; and its blocks' id */
    QnVersionKind kind;
    char *name;        /* of an output, JOB/OUTPUT */
    QnArray array;     /* without bytes */
    uint64_t checksum; /* 0 for an output's file that was stored without one */
    bool is_stored;
    bool is_damaged; /* as found when it was last read */
    uint32_t n_holders;
    struct QnFunction *function; /* once it has been read; it lives in `arena` */
    QnArena *arena;
    /* Kept by slices.c. */
    struct QnVersion *whole; /* of a slice */
    uint64_t first_row;
    GHashTable *slices;
    struct QnSlicePass *pass;
} QnVersion;

/* It holds every stored version until qn_catalog_settle, so that stored jobs can find theirs. */
QnCatalog *qn_catalog_open(QnStore *store, QnCluster *cluster, GError **error);
void qn_catalog_settle(QnCatalog *catalog);
/* After all who hold versions have let go. */
void qn_catalog_close(QnCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnCatalog, qn_catalog_close)

/* One listener is told of each dataset that gets another version, or loses its last. */
void qn_catalog_watch(QnCatalog *catalog, void (*on_change)(const char *name, void *context), void *context);

/* These lend their results. QN_NOT_FOUND suggests a name. The first finds a dataset. */
QnVersion *qn_catalog_find(const QnCatalog *catalog, const char *name, GError **error);
QnVersion *qn_catalog_find_as(const QnCatalog *catalog, QnVersionKind kind, const char *name, GError **error);
QnVersion *qn_catalog_find_id(const QnCatalog *catalog, int64_t id);
/* The current versions, by name. The caller frees the list. */
GPtrArray *qn_catalog_list(const QnCatalog *catalog, QnVersionKind kind);

/* In a commit of its own, with its pins. */
bool qn_catalog_delete(QnCatalog *catalog, QnVersion *version, GError **error);

/* An id for contents that are yet to come. It is an output if its name has that form, and else a dataset. */
QnVersion *qn_version_new(QnCatalog *catalog, const char *name);
QnVersion *qn_version_hold(QnVersion *version);
void qn_version_release(QnVersion *version);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnVersion, qn_version_release)

/* Stores bytes that are synced as a new version, in a commit of its own. */
QnVersion *qn_catalog_add(QnCatalog *catalog, QnVersionKind kind, const char *name, const QnArray *array,
                          uint64_t checksum, GError **error);
/* Writes it as its name's current version, given its checksum and bytes that are synced. If the commit
 * succeeds, call qn_version_publish. */
void qn_version_write(QnVersion *version, const QnArray *array);
void qn_version_publish(QnVersion *version);

/* Its bytes, held by `arena`. Those that are in the database are checked; a file's reader checks those. */
bool qn_version_read(QnVersion *version, QnArena *arena, QnArray *array, GError **error);
/* Marks it, and fails with QN_INPUT_FAILED. */
bool qn_version_fail_damaged(QnVersion *version, GError **error);
/* Answers a node's NEED for it. False if it is found damaged. */
bool qn_version_send(QnVersion *version, uint64_t ticket, uint32_t slot, GError **error);
