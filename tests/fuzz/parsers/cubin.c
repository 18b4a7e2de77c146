/* A cubin, and each question that is asked of one. */
#include "fuzz.h"

#include "backend/cuda/cubin.h"

static void run(QnBytes input, QnArena *arena)
{
    qn_fuzz_file("main.cubin", input, arena);
    const QnCubin *cubin = qn_cubin_read(qn_fuzz_folder(), "main.cubin", arena, NULL);
    if (!cubin)
        return;
    const char *pointee = qn_cubin_pointee(cubin, "pointer");
    if (pointee && qn_cubin_has_kernel(cubin, pointee))
        g_free(qn_cubin_demangle(pointee));
    qn_cubin_has_state(cubin);
    qn_cubin_uses_heap(cubin);
}

static void sow(void)
{
    g_assert_cmpuint(qn_fuzz_seed_files(BUILD_FOLDER "/kernel.cubin"), >, 0);
}

const QnFuzzParser qn_fuzz_cubin = {"cubin", .run = run, .sow = sow};
