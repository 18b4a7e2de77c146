/* What nvcc prints, read for errors about the job's kernel names and rewritten for the user. */
#pragma once

#include "job/program.h"

/* The first error at that line of one of the wrapper's "files", or NULL. The caller frees it. */
char *qn_cu_error_at(const GString *output, const char *file, uint32_t line);

/* As qn_diagnostics_tidy, and with no trace of the wrapper or of linkage names. The caller frees it. */
char *qn_cu_messages_tidy(const GString *output, const QnProgram *program, const char *folder,
                          const char *root);
