/* All that tells the node's own CPU from a coprocessor. The rest of this folder serves both backends, and
 * each links its own definitions of these. */
#pragma once

#include "backend/backend.h"

extern const bool qn_seat_shares_memory;

/* The most that all allocations may hold together. */
uint64_t qn_seat_memory_bytes(void);

/* Completes a description of the CPU as that of the backend's one device. */
void qn_seat_describe(QnDeviceInfo *info, QnArena *arena);
