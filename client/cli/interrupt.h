/* Ctrl-C and SIGTERM, put off until the client has cancelled its job and removed half-written files. */
#pragma once

#include <stdbool.h>

/* From now on the first such signal is only noted. A second ends the process at once. */
void qn_interrupt_defer(void);

bool qn_interrupted(void);

/* If a signal was noted, dies of it: a shell leaves a loop only when its child did. */
void qn_interrupt_pass_on(void);
