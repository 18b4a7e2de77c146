/* Holds a kernel step to the kernel's real signature. Faults are QN_BAD_ARGUMENT, or QN_UNSUPPORTED for
 * what no job could pass. */
#pragma once

#include "job/job.h"

/* The kernel that the step names, if it can be launched and the step has as many arguments as it. */
const QnSignature *qn_signature_find(const QnArtifact *artifact, const QnStep *step, GError **error);

/* All that does not depend on values: the argument's form, and its types. */
bool qn_parameter_accepts(const QnParameter *parameter, const QnArg *arg, const QnJob *job, GError **error);

/* Whether the buffer can be copied to or from the symbol: all of it, or its start. */
bool qn_symbol_accepts(const QnSymbol *symbol, const char *name, const char *buffer, const QnArray *array,
                       GError **error);

/* A struct argument as C lays it out, with nested structs flattened. */
typedef struct {
    const QnArg *arg;
    uint32_t offset_bytes;
} QnMember;

/* Appends its members, and returns its size. */
uint32_t qn_struct_layout(const QnArg *arg, GArray *members);
