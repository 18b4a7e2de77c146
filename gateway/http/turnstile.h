/* Bounds the JSON that is being parsed at once, since its tree takes many times its size. Requests pass in
 * the order they came, and wait meanwhile with their bodies on disk. Main loop only. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* It starts zeroed, but for `max_bytes`. */
typedef struct {
    uint64_t max_bytes, passed_bytes;
    GQueue waiting;
    bool is_calling;
} QnTurnstile;

/* The caller's own memory, zeroed but for the first three. */
typedef struct {
    uint64_t size_bytes; /* at most `max_bytes` */
    void (*on_turn)(void *context);
    void *context;
    GList link;
    QnTurnstile *passed;
} QnTurn;

/* Calls `on_turn`, perhaps at once. */
void qn_turnstile_enter(QnTurnstile *turnstile, QnTurn *turn);
/* Once its JSON has been freed. Does nothing to a turn that has not passed, or has left. */
void qn_turnstile_leave(QnTurn *turn);
