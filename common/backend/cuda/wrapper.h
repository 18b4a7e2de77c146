/* The file that nvcc is given for each main. It declares what newer toolkits removed, defines the program's
 * macros, includes the main, and then takes the address of each kernel that the job names. That instantiates
 * templates, and leaves it to the compiler to say what a name means. */
#pragma once

#include "job/program.h"

/* Messages about the kernel of index i are located in these "files", at line i + 1. The first is an error if
 * nothing of that name is declared, and the second if it cannot be pointed to. */
#define QN_CU_NAME_FILE "<name>"
#define QN_CU_ADDRESS_FILE "<address>"

/* Followed by the index: the variable that points to the kernel. Only with this macro is it on the device. */
#define QN_CU_POINTER_PREFIX "quern_kernel_"
#define QN_CU_POINTERS_ON_DEVICE "QUERN_POINTERS_ON_DEVICE"

/* Both texts are for files in the program's own folder, where nvcc then runs: so the paths that it puts in
 * messages and failed assertions are the user's. */

/* `wanted` has a flag for each of the program's kernels. The caller frees the text. */
char *qn_cu_wrapper(const QnProgram *program, uint32_t main_index, const bool *wanted,
                    bool has_texture_references);

/* The options that find the program's headers, as a file for GCC to read. The caller frees the text. */
char *qn_cu_include_options(const QnProgram *program);
