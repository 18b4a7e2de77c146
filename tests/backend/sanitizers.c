/* What the suite tells the sanitizers, in a build that has them. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

/* To device_reset, freed memory in the usual 256 MiB quarantine looks like a job's leak. And GCC 12's
 * leak check crashes when it misjudges the extent of a loaded module's thread-local storage. */
const char *__asan_default_options(void)
{
    return "quarantine_size_mb=8:intercept_tls_get_addr=0";
}

/* PoCL's compiler does not free all that it allocates. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n";
}
#endif
