#include "wire/feed.h"

#include "array/checksum.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WINDOW_BYTES = 8 << 20, N_READERS = 4 };

typedef struct {
    void *start;
    size_t size_bytes;
} Mapping;

/* Counted, since a reader may outlast its user. */
struct QnFeed {
    QnExtent extent;
    int fd;
    GBytes *window;
    size_t taken_bytes; /* of the window */

    /* The reader's, until it sets `is_next_ready`. */
    uint64_t read_bytes, expected_checksum;
    QnChecksum *checksum;
    GBytes *next;
    GError *error;
    atomic_bool is_next_ready;
};

static void feed_clear(void *data)
{
    QnFeed *feed = data;
    g_clear_pointer(&feed->window, g_bytes_unref);
    g_clear_pointer(&feed->next, g_bytes_unref);
    g_clear_pointer(&feed->checksum, qn_checksum_free);
    g_clear_error(&feed->error);
    qn_blob_unref(feed->extent.blob);
}

void qn_feed_free(QnFeed *feed)
{
    g_atomic_rc_box_release_full(feed, feed_clear);
}

static void unmap(void *data)
{
    g_autofree Mapping *mapping = data;
    munmap(mapping->start, mapping->size_bytes);
}

/* Populating turns what would be a SIGBUS, from a disk that fails, into an error. */
static GBytes *map_window(int fd, uint64_t offset, size_t size_bytes, GError **error)
{
    size_t lead_bytes = offset % (size_t)getpagesize();
    Mapping mapping = {.size_bytes = lead_bytes + size_bytes};
    mapping.start = mmap(NULL, mapping.size_bytes, PROT_READ, MAP_SHARED, fd, (off_t)(offset - lead_bytes));
    if (mapping.start == MAP_FAILED) {
        qn_fail_errno(error, "cannot map an array");
        return NULL;
    }
    g_autoptr(GBytes) window = g_bytes_new_with_free_func((char *)mapping.start + lead_bytes, size_bytes,
                                                          unmap, g_memdup2(&mapping, sizeof mapping));
    if (madvise(mapping.start, mapping.size_bytes, MADV_POPULATE_READ) == 0 || errno != EFAULT)
        return g_steal_pointer(&window);
    qn_fail(error, QN_INTERNAL, "cannot read an array from the disk");
    return NULL;
}

static void read_next(QnFeed *feed)
{
    size_t size_bytes = MIN(WINDOW_BYTES, feed->extent.size_bytes - feed->read_bytes);
    feed->next = map_window(feed->fd, feed->extent.offset + feed->read_bytes, size_bytes, &feed->error);
    feed->read_bytes += size_bytes;
    if (feed->next && feed->checksum) {
        qn_checksum_add(feed->checksum, (QnBytes){g_bytes_get_data(feed->next, NULL), size_bytes});
        if (feed->read_bytes == feed->extent.size_bytes &&
            qn_checksum_value(feed->checksum) != feed->expected_checksum)
            qn_fail(&feed->error, QN_INTERNAL, "a stored array does not have its checksum");
    }
    feed->is_next_ready = true;
}

static void on_reader(void *feed, void *context G_GNUC_UNUSED)
{
    read_next(feed);
    qn_feed_free(feed);
}

static void read_ahead(QnFeed *feed)
{
    static GThreadPool *readers;
    if (!readers)
        readers = g_thread_pool_new(on_reader, NULL, N_READERS, FALSE, NULL);
    feed->is_next_ready = false;
    g_thread_pool_push(readers, g_atomic_rc_box_acquire(feed), NULL);
}

QnFeed *qn_feed_new(const QnExtent *extent, uint64_t checksum)
{
    QnFeed *feed = g_atomic_rc_box_new0(QnFeed);
    feed->extent = *extent;
    feed->fd = qn_blob_fd(qn_blob_ref(extent->blob), &feed->error);
    feed->expected_checksum = checksum;
    feed->checksum = checksum ? qn_checksum_new() : NULL;
    struct stat status;
    if (feed->fd >= 0 &&
        (fstat(feed->fd, &status) != 0 || (uint64_t)status.st_size < extent->offset + extent->size_bytes))
        qn_fail(&feed->error, QN_INTERNAL, "a stored array is shorter than it should be");
    if (feed->error)
        feed->is_next_ready = true;
    else if (extent->size_bytes <= WINDOW_BYTES)
        read_next(feed); /* sooner than a thread would wake */
    else
        read_ahead(feed);
    return feed;
}

GBytes *qn_feed_take(QnFeed *feed, size_t max_bytes, GError **error)
{
    if (!feed->window || feed->taken_bytes == g_bytes_get_size(feed->window)) {
        if (!feed->is_next_ready)
            return NULL;
        if (feed->error) {
            g_propagate_error(error, g_error_copy(feed->error));
            return NULL;
        }
        g_clear_pointer(&feed->window, g_bytes_unref);
        feed->window = g_steal_pointer(&feed->next);
        feed->taken_bytes = 0;
        if (feed->read_bytes < feed->extent.size_bytes)
            read_ahead(feed);
    }
    size_t size_bytes = MIN(max_bytes, g_bytes_get_size(feed->window) - feed->taken_bytes);
    feed->taken_bytes += size_bytes;
    return g_bytes_new_from_bytes(feed->window, feed->taken_bytes - size_bytes, size_bytes);
}
