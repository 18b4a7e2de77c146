/* Staying awake for a moment after a job's message. The next one usually follows at once, and waking a
 * sleeping core for it costs more than handling it does. A process lingers only on a core that nobody wants.
 * Main thread only. */
#pragma once

#include <glib.h>

/* Without this, or with few cores, the process never lingers. */
void qn_linger_enable(void);
/* A job's message has come or gone. */
void qn_linger_renew(void);
/* As g_poll, but it lingers first. */
int qn_linger_poll(GPollFD *fds, guint n_fds, int timeout_ms);
