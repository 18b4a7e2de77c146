/* What the gateway and the client tell the sanitizers. */
#include <sanitizer/asan_interface.h>

/* Sizes that a user controls are allocated fallibly, and must get their NULL. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}
