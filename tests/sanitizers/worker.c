/* What a worker tells the sanitizers. */
#include <sanitizer/asan_interface.h>

/* This opens the file for reports, which the sandbox would not allow later. */
__attribute__((constructor)) static void open_report(void)
{
    __sanitizer_get_report_path();
}

const char *__asan_default_options(void)
{
    /* A kernel's fault must end the worker by its signal, and a kernel's leak is not ours to report. */
    return "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_sigill=0:handle_abort=0:detect_leaks=0:"
           "allocator_may_return_null=1:"
           /* To device_reset, freed memory in the usual 256 MiB quarantine looks like a job's leak. */
           "quarantine_size_mb=8:"
           /* GCC 12 misjudges the extent of a loaded module's thread-local storage. */
           "intercept_tls_get_addr=0";
}
