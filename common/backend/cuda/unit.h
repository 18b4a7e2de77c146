/* Compiles one main, twice at once: optimised, for the code that runs, and with the device's debug
 * information, which is the only place where nvcc tells the names, types and layouts of parameters. */
#pragma once

#include "cubin.h"
#include "job/program.h"

/* The optimised code of the main with this index, in the build's folder. */
#define QN_CU_MAIN_CUBIN "main-%u.cubin"

/* What has been learned of a kernel's name, from the mains so far. */
typedef struct {
    bool is_found, is_declared;
    const char *objection; /* the compiler's, to taking its address */
} QnCuName;

typedef struct {
    const QnProgram *program;
    const char *architecture;
    const char *folder, *root; /* the program is unpacked in the second, under the first */
    const char *stem;          /* for our own files among the program's */
    bool is_relocatable;       /* the mains' cubins are to be linked */
    QnCuName *names;           /* for each of the program's kernels */
    GString *output;
    QnArena *arena;
} QnCuBuild;

/* Gives the debug build, with a pointer to each kernel that is not yet found and that this main can name. */
const QnCubin *qn_cu_unit_compile(QnCuBuild *build, uint32_t main_index, GError **error);
