#include "interrupt.h"

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

/* timeout(1) signals its child and then its own group, so one interrupt can arrive twice. */
enum { ECHO_MS = 200 };

static volatile sig_atomic_t noted;

static void die_of(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void note(int number)
{
    static _Atomic int64_t first_ms;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t now_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!noted) {
        first_ms = now_ms;
        noted = number;
    } else if (now_ms - first_ms > ECHO_MS) {
        die_of(number);
    }
}

void qn_interrupt_defer(void)
{
    signal(SIGINT, note);
    signal(SIGTERM, note);
}

bool qn_interrupted(void)
{
    return noted != 0;
}

void qn_interrupt_pass_on(void)
{
    if (!noted)
        return;
    fflush(stdout);
    die_of(noted);
}
