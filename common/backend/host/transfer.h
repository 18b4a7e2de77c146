/* Copies and fills in host memory. Large ones are shared out among the OpenMP threads. */
#pragma once

#include "arena.h"

#include <stdbool.h>

/* Below this, waking the threads costs more than they save. */
static inline bool qn_transfer_is_threaded(size_t size_bytes)
{
    return size_bytes >= 2 << 20;
}

/* The ranges do not overlap. */
void qn_transfer_copy(void *to, const void *from, size_t size_bytes);
/* The pattern's size is a power of two up to QN_MAX_ELEMENT_BYTES, and divides `size_bytes`. */
void qn_transfer_fill(void *to, size_t size_bytes, QnBytes pattern);
