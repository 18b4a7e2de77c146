/* What a pointer parameter is given: a place in memory, or our copy of a struct, which it is free to write
 * to. */
#pragma once

#include "memory.h"

/* Starts zeroed. */
typedef struct {
    void *data;
    size_t size_bytes;
} QnPointee;

/* Allocates only for a struct that is larger than any before. */
void *qn_pointee_copy(QnPointee *pointee, const QnParameter *parameter, const QnArgument *argument);
void qn_pointee_clear(QnPointee *pointee);

static inline void *qn_pointee_address(QnPointee *pointee, const QnParameter *parameter,
                                       const QnArgument *argument)
{
    return argument->bytes ? qn_pointee_copy(pointee, parameter, argument)
                           : qn_place_address(argument->place);
}
