#include "wire/landing.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { SLICE_BYTES = 2 << 20, MAX_THREADS = 6 };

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
        madvise(landing->memory + at, MIN(SLICE_BYTES, landing->size_bytes - at), MADV_POPULATE_WRITE);
    g_atomic_rc_box_release_full(landing, landing_clear);
}

static bool is_small(const QnLanding *landing)
{
    return landing->size_bytes <= SLICE_BYTES;
}

QnLanding *qn_landing_new(QnBlob *shared, uint64_t size_bytes, GError **error)
{
    char *memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, qn_blob_fd(shared, NULL), 0);
    if (memory == MAP_FAILED) {
        qn_fail_errno(error, "cannot map %" G_GUINT64_FORMAT " bytes of shared memory", size_bytes);
        return NULL;
    }
    QnLanding *landing = g_atomic_rc_box_new0(QnLanding);
    landing->memory = memory;
    landing->size_bytes = size_bytes;
    if (is_small(landing)) {
        fault_in(g_atomic_rc_box_acquire(landing), NULL);
        return landing;
    }
    int n_threads = CLAMP((int)g_get_num_processors() / 2, 1, MAX_THREADS);
    if (g_getenv("XT"))
        n_threads = atoi(g_getenv("XT"));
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
