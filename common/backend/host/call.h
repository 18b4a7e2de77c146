/* Calls a C function whose signature is known only at run time. All that can be is prepared once. */
#pragma once

#include "backend/backend.h"

typedef struct QnCall QnCall;

/* The signature lasts until the call's last run. */
QnCall *qn_call_new(const QnSignature *signature, GError **error);
void qn_call_free(QnCall *call);

/* Returns when the function has; its result is dropped. Allocates only for a struct to point at that is
 * larger than any before. */
void qn_call_run(QnCall *call, void (*function)(void), const QnArgument *arguments);
