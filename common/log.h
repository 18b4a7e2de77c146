/* The log of a long-running process: logfmt on standard error, one line for each event. A thread of its own
 * writes it, so a reader that stalls costs lines, and one wait of half a second. Thread-safe. */
#pragma once

#include "error.h"

typedef enum {
    QN_LOG_DEBUG,
    QN_LOG_INFO, /* these two are written in batches, a moment later */
    QN_LOG_NOTICE,
    QN_LOG_WARNING,
    QN_LOG_ERROR,
    QN_LOG_CRITICAL, /* a mistake of our own */
} QnLogLevel;

/* Takes the name of the least level to keep, or NULL for "info". GLib's messages then come here too. */
bool qn_log_start(const char *level, GError **error);

/* The fields are pairs of a key and any text, and end with NULL. One whose text is NULL is left out. */
void qn_log(QnLogLevel level, const char *event, ...) G_GNUC_NULL_TERMINATED;

/* Passes on a line that came out of a group's mpirun, whether one of our processes logged it or not. */
void qn_log_relay(const char *group, const char *line);
/* "PROCESS: TEXT" for a message that one of our processes logged, which the caller frees; else NULL. */
char *qn_log_unwrap(const char *line);
