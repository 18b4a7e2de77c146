#include "interrupt.h"

#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t noted;

static void note(int number)
{
    noted = number;
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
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
    raise(noted);
}
