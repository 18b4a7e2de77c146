/* Built into the first input of the parser `native`. */
#include <stdlib.h>

int counter = 1;
int *pointer = &counter;
_Thread_local int own;

void answer(int *out);

void answer(int *out)
{
    *out = *pointer + own + (int)lrand48();
}
