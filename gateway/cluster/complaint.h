/* Reads an mpirun's output, in which logins' banners, ssh's errors and Open MPI's paragraphs are mixed, for
 * what is worth logging and for the reason that a group did not start. */
#pragma once

#include <glib.h>

typedef struct QnComplaint QnComplaint;

QnComplaint *qn_complaint_new(void);
void qn_complaint_free(QnComplaint *complaint);

/* Takes a line without its outer spaces. Returns what to log, or NULL; that lasts until the next call. */
const char *qn_complaint_read(QnComplaint *complaint, const char *line);
/* NULL if nothing has been said. */
const char *qn_complaint_reason(const QnComplaint *complaint);
