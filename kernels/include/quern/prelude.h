/* Comes before every program, by a name that none of the program's own files will have. */
#include "../cuda_runtime.h"
