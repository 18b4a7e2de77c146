/* Waiting for descriptors, without going to sleep if the news is likely to come at once. */
#pragma once

#include <glib.h>

/* As g_poll, for a process's main thread. */
int qn_linger_poll(GPollFD *fds, guint n_fds, int timeout_ms);
void qn_linger_start(void);
void qn_linger_renew(void);
#include <stdint.h>
void qn_slice(uint64_t ns);
