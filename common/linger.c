#include "linger.h"

#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/syscall.h>

static int LINGER_US, MODE, SLACK;
static int load_fd = -1;
static long n_cores;
static int64_t until_us;

void qn_linger_start(void)
{
    LINGER_US = getenv("GOMP_LINGER") ? atoi(getenv("GOMP_LINGER")) : 0;
    MODE = getenv("GOMP_LMODE") ? atoi(getenv("GOMP_LMODE")) : 0;
    SLACK = getenv("GOMP_LSLACK") ? atoi(getenv("GOMP_LSLACK")) : 0;
    load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    n_cores = g_get_num_processors();
    g_main_context_set_poll_func(NULL, qn_linger_poll);
}

void qn_slice(uint64_t ns)
{
    struct { uint32_t size, policy; uint64_t flags; int32_t nice; uint32_t priority; uint64_t runtime, deadline, period; } a;
    if (syscall(SYS_sched_getattr, 0, &a, sizeof a, 0) == 0 && a.policy == SCHED_OTHER) {
        a.runtime = ns;
        syscall(SYS_sched_setattr, 0, &a, 0);
    }
}

void qn_linger_renew(void)
{
    until_us = g_get_monotonic_time() + LINGER_US;
}

static bool has_spare_core(void)
{
    char text[64] = "";
    const char *slash = pread(load_fd, text, sizeof text - 1, 0) > 0 ? strchr(text, '/') : NULL;
    return slash && strtol(memrchr(text, ' ', slash - text), NULL, 10) <= n_cores + SLACK;
}

int qn_linger_poll(GPollFD *fds, guint n_fds, int timeout_ms)
{
    int64_t began_us = g_get_monotonic_time(), now_us = began_us;
    int64_t end_us = timeout_ms < 0 ? until_us : MIN(until_us, began_us + 1000 * (int64_t)timeout_ms);
    for (; now_us < end_us; now_us = g_get_monotonic_time()) {
        int n_ready = g_poll(fds, n_fds, 0);
        if (n_ready)
            return n_ready;
        if (MODE & 2 && !has_spare_core())
            break;
        if (MODE & 1)
            sched_yield();
    }
    return g_poll(fds, n_fds, timeout_ms < 0 ? -1 : timeout_ms - (int)MIN((now_us - began_us) / 1000, timeout_ms));
}
