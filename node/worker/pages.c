#include "pages.h"

#include "backend/backend.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* Small buffers share a slab that stays mapped, and cost no system call. */
enum { SLAB_BYTES = 1 << 20 };

struct QnPages {
    QnGuarded slab;
    size_t slab_used_bytes;
    GArray *apart; /* of QnGuarded */
};

QnPages *qn_pages_new(GError **error)
{
    QnPages pages = {0};
    if (!qn_guarded_new(&pages.slab, SLAB_BYTES, error))
        return NULL;
    pages.apart = g_array_new(FALSE, FALSE, sizeof(QnGuarded));
    g_array_set_clear_func(pages.apart, (GDestroyNotify)qn_guarded_clear);
    return g_memdup2(&pages, sizeof pages);
}

static void *take_from_slab(QnPages *pages, size_t size_bytes)
{
    char *memory = memset(pages->slab.memory + pages->slab_used_bytes, 0, size_bytes);
    size_t fenced_bytes = size_bytes + (size_t)2 * QN_FENCE_BYTES;
    pages->slab_used_bytes +=
        (fenced_bytes + QN_VIEW_ALIGN_BYTES - 1) / QN_VIEW_ALIGN_BYTES * QN_VIEW_ALIGN_BYTES;
    qn_fence_build(memory, size_bytes);
    return memory;
}

void *qn_pages_untouched(QnPages *pages, uint64_t size_bytes, GError **error)
{
    QnGuarded guarded;
    if (!qn_guarded_new(&guarded, size_bytes, error))
        return NULL;
    g_array_append_val(pages->apart, guarded);
    return guarded.memory;
}

void *qn_pages_zeros(QnPages *pages, uint64_t size_bytes, GError **error)
{
    if (size_bytes <= QN_INLINE_BYTES && pages->slab_used_bytes + size_bytes <= SLAB_BYTES)
        return take_from_slab(pages, size_bytes);
    void *memory = qn_pages_untouched(pages, size_bytes, error);
    /* Pages are faulted in here, so that doing so counts as staging and not as a kernel's time. */
    if (!memory || madvise(memory, size_bytes, MADV_POPULATE_WRITE) == 0 || errno != ENOMEM)
        return memory;
    qn_fail_errno(error, "cannot get %" G_GUINT64_FORMAT " bytes of the node's memory", size_bytes);
    return NULL;
}

void *qn_pages_map(QnPages *pages, QnBlob *blob, uint64_t size_bytes, QnMapping mapping, GError **error)
{
    QnGuarded guarded;
    if (!qn_guarded_map(&guarded, blob, size_bytes, mapping, error))
        return NULL;
    g_array_append_val(pages->apart, guarded);
    return guarded.memory;
}

void qn_pages_release(QnPages *pages)
{
    g_array_set_size(pages->apart, 0);
    pages->slab_used_bytes = 0;
}
