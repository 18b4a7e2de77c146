#include "wire/landing.h"

#include "array/huge.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { SLICE_BYTES = 4 * QN_HUGE_PAGE_BYTES, MAX_THREADS = 4 };

/* Counted: whoever lets go last unmaps it. */
struct QnLanding {
    char *memory;
    uint64_t size_bytes;
    atomic_uint_fast64_t claimed_bytes;
};

static GThreadPool *pagers;

static void landing_clear(void *data)
{
    QnLanding *landing = data;
    munmap(landing->memory, landing->size_bytes);
}

static void fault_in(void *data, void *context G_GNUC_UNUSED)
{
    QnLanding *landing = data;
    for (uint64_t at; (at = atomic_fetch_add(&landing->claimed_bytes, SLICE_BYTES)) < landing->size_bytes;)
        qn_huge_populate(landing->memory + at, MIN(SLICE_BYTES, landing->size_bytes - at));
    g_atomic_rc_box_release_full(landing, landing_clear);
}

static bool is_small(const QnLanding *landing)
{
    return landing->size_bytes <= SLICE_BYTES;
}

QnLanding *qn_landing_new(QnBlob *shared, uint64_t size_bytes, GError **error)
{
    char *memory = qn_huge_map(shared, size_bytes, true, error);
    if (!memory)
        return NULL;
    QnLanding *landing = g_atomic_rc_box_new0(QnLanding);
    landing->memory = memory;
    landing->size_bytes = size_bytes;
    /* The first slice comes before the first chunk can, since small pages would have to be copied. */
    landing->claimed_bytes = SLICE_BYTES;
    qn_huge_populate(memory, MIN(SLICE_BYTES, size_bytes));
    if (is_small(landing))
        return landing;
    int n_threads = CLAMP((int)g_get_num_processors() / 2, 1, MAX_THREADS);
    if (!pagers)
        pagers = g_thread_pool_new(fault_in, NULL, n_threads, FALSE, NULL);
    for (int i = 0; i < n_threads; i++)
        g_thread_pool_push(pagers, g_atomic_rc_box_acquire(landing), NULL);
    return landing;
}

void qn_landing_free(QnLanding *landing)
{
    landing->claimed_bytes = landing->size_bytes;
    if (is_small(landing))
        fault_in(landing, NULL);
    else
        g_thread_pool_push(pagers, landing, NULL);
}

char *qn_landing_memory(const QnLanding *landing)
{
    return landing->memory;
}
