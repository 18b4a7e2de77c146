/* What the link and the agent tell the sanitizers. */
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>

/* Open MPI has no frame pointers, and only a whole stack tells its leaks from ours. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:fast_unwind_on_malloc=0:intercept_tls_get_addr=0";
}

/* It never calls back into our code, so these hide none of our leaks. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libmpi.so\nleak:libopen-pal.so\nleak:libopen-rte.so\nleak:libpmix.so\nleak:libevent\n";
}
