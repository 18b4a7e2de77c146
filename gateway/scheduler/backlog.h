/* The jobs that wait at the gateway. Jobs that would get the same forecast stand in one line, and lines that
 * suit the same devices lie in one lane, so that the length of the queue costs nothing. Pure. */
#pragma once

#include "scheduler/want.h"

typedef struct {
    QnDemand demand; /* with the least sizes that its jobs may have */
    GTree *lines;    /* by their first wants */
    uint64_t n_wants;
} QnLane;

typedef struct QnLine {
    QnLane *lane;
    uint64_t key;
    GQueue wants;     /* oldest first; never empty */
    int64_t moved_ns; /* when one last left it */
} QnLine;

typedef struct {
    GPtrArray *lanes;   /* whose jobs may go to any node */
    GHashTable *places; /* lists of the other lanes, by the node or device that they name */
    GHashTable *lines;
} QnBacklog;

void qn_backlog_init(QnBacklog *backlog);
void qn_backlog_clear(QnBacklog *backlog);

void qn_backlog_add(QnBacklog *backlog, int64_t now_ns, QnWant *want);
void qn_backlog_remove(QnBacklog *backlog, int64_t now_ns, QnWant *want);

static inline bool qn_backlog_is_empty(const QnBacklog *backlog)
{
    return g_hash_table_size(backlog->lines) == 0;
}

static inline QnWant *qn_line_first(const QnLine *line)
{
    return line->wants.head->data;
}

/* Appends the lanes that name this node or device; or, for NULL, those that name none. */
void qn_backlog_list(const QnBacklog *backlog, const char *place, GPtrArray *lanes);
