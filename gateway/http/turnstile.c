#include "http/turnstile.h"

/* A turn may end within its own callback, and a long line of those must not recurse. */
static void call_next(QnTurnstile *turnstile)
{
    if (turnstile->is_calling)
        return;
    turnstile->is_calling = true;
    for (QnTurn *turn; (turn = g_queue_peek_head(&turnstile->waiting)) &&
                       turnstile->passed_bytes + turn->size_bytes <= turnstile->max_bytes;) {
        g_queue_unlink(&turnstile->waiting, &turn->link);
        turnstile->passed_bytes += turn->size_bytes;
        turn->passed = turnstile;
        turn->on_turn(turn->context);
    }
    turnstile->is_calling = false;
}

void qn_turnstile_enter(QnTurnstile *turnstile, QnTurn *turn)
{
    turn->link.data = turn;
    g_queue_push_tail_link(&turnstile->waiting, &turn->link);
    call_next(turnstile);
}

void qn_turnstile_leave(QnTurn *turn)
{
    QnTurnstile *turnstile = g_steal_pointer(&turn->passed);
    if (!turnstile)
        return;
    turnstile->passed_bytes -= turn->size_bytes;
    call_next(turnstile);
}
