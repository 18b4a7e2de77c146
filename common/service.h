/* What each of the service's long-running processes does first. */
#pragma once

#include "error.h"

#include <stdbool.h>
#include <stdint.h>

/* Reads the command line against `entries`, answers --help and --version, and exits with status 2 on a
 * mistake. The log is then started; SIGPIPE and SIGXFSZ are ignored; the limit on descriptors is as high as
 * it may be; and the main loop is prompt, and lingers. */
void qn_service_start(char **argv, const char *summary, const GOptionEntry *entries);

/* Attaches a source that polls a descriptor to the main loop. It must not run that loop from its callbacks.
 */
void qn_service_attach(GSource *source, GPollFD *poll);

/* Says why the process cannot start, as a command does and not through the log. Returns its exit status. */
int qn_service_fail(const GError *error);

/* Reads a flag's value such as 512M or 1.5GiB, in powers of 1024. Leaves the result alone if `text` is NULL.
 */
bool qn_service_read_size(const char *flag, const char *text, uint64_t *size_bytes, GError **error);

/* Whether the calling thread, and what it starts, should run ahead of computing threads when it wakes. A
 * service does. Safe between fork and exec. */
void qn_service_set_prompt(bool is_prompt);
