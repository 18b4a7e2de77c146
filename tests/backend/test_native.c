/* What libraries and staging use: the driver's own queue and handles, and page-locked memory. */
#include "rig.h"

#include <dlfcn.h>

enum { COUNT = 1024, SIZE_BYTES = COUNT * sizeof(uint32_t), WORD = 0x51554552 };

typedef struct {
    const Rig *rig;
    void *handle;
    int n_calls;
} Library;

static void *driver_function(const char *library, const char *name)
{
    void *driver = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
    g_assert_nonnull(driver);
    void *function = dlsym(driver, name);
    g_assert_nonnull(function);
    dlclose(driver);
    return function;
}

/* Fills the first half of the block, by the driver's own means. */
static bool fill_half(void *queue, void *context, GError **error G_GNUC_UNUSED)
{
    Library *library = context;
    library->n_calls++;
    if (!queue) {
        for (int i = 0; i < COUNT / 2; i++)
            ((uint32_t *)library->handle)[i] = WORD;
    } else if (library->rig->language == QN_LANGUAGE_OPENCL) {
        int (*fill)(void *, void *, const void *, size_t, size_t, size_t, unsigned, void *, void *) =
            driver_function("libOpenCL.so.1", "clEnqueueFillBuffer");
        g_assert_cmpint(fill(queue, library->handle, &(uint32_t){WORD}, 4, 0, SIZE_BYTES / 2, 0, NULL, NULL),
                        ==, 0);
    } else {
        int (*fill)(void *, unsigned, size_t, void *) = driver_function("libcuda.so.1", "cuMemsetD32Async");
        g_assert_cmpint(fill(library->handle, WORD, COUNT / 2, queue), ==, 0);
    }
    return true;
}

static bool has_native_calls(const Rig *rig)
{
    if (!rig->backend->queue_native)
        g_test_skip("the backend takes no native calls");
    return rig->backend->queue_native;
}

static void test_native_call_runs_in_order_on_a_handle(Rig *rig)
{
    if (!has_native_calls(rig))
        return;
    QnPlace place = {rig_memory(rig, NULL, SIZE_BYTES), 0};
    Library library = {rig, rig->backend->memory_handle(place.memory), 0};
    QnFuture future = {0};
    MUST(rig->backend->queue_fill(rig->queue, place, SIZE_BYTES, (QnBytes){&(uint32_t){7}, 4}, NULL, &error));
    MUST(rig->backend->queue_native(rig->queue, fill_half, &library, &future, &error));
    MUST(rig->backend->queue_fill(rig->queue, place, 4, (QnBytes){&(uint32_t){9}, 4}, NULL, &error));
    g_assert_cmpint(library.n_calls, ==, 1);
    if (future.pending)
        MUST(rig->backend->future_wait(&future, &error));
    g_assert_cmpint(future.run_ns, >, 0);
    const uint32_t *words = rig_read(rig, place.memory, SIZE_BYTES);
    for (int i = 0; i < COUNT; i++)
        g_assert_cmphex(words[i], ==, i == 0 ? 9 : i < COUNT / 2 ? WORD : 7);
}

static bool refuse(void *queue G_GNUC_UNUSED, void *context G_GNUC_UNUSED, GError **error)
{
    return qn_fail(error, QN_BAD_ARGUMENT, "the library's own words");
}

static void test_native_call_that_fails_leaves_nothing_pending(Rig *rig)
{
    if (!has_native_calls(rig))
        return;
    g_autoptr(GError) failure = NULL;
    QnFuture future = {0};
    g_assert_false(rig->backend->queue_native(rig->queue, refuse, NULL, &future, &failure));
    g_assert_error(failure, QN_ERROR, QN_BAD_ARGUMENT);
    g_assert_cmpstr(failure->message, ==, "the library's own words");
    g_assert_null(future.pending);
    MUST(rig->backend->queue_finish(rig->queue, &error));
}

static void test_pinned_memory_serves_copies_and_outlasts_a_job(Rig *rig)
{
    if (!rig->backend->memory_pinned) {
        g_test_skip("the backend has no page-locked memory");
        return;
    }
    uint32_t *pinned;
    MUST(pinned = rig->backend->memory_pinned(rig->device, (uint64_t)2 * SIZE_BYTES, &error));
    for (uint32_t job = 1; job <= 2; job++) {
        for (uint32_t i = 0; i < COUNT; i++)
            pinned[i] = job * i + 1;
        QnPlace place = {0};
        MUST(place.memory = rig->backend->memory_new(rig->device, SIZE_BYTES, &error));
        MUST(rig->backend->queue_copy_in(rig->queue, place, pinned, SIZE_BYTES, &error));
        MUST(rig->backend->queue_copy_out(rig->queue, pinned + COUNT, place, SIZE_BYTES, &error));
        MUST(rig->backend->queue_finish(rig->queue, &error));
        for (uint32_t i = 0; i < COUNT; i++)
            g_assert_cmpuint(pinned[COUNT + i], ==, job * i + 1);
        rig->backend->memory_free(place.memory);
        g_assert_true(rig->backend->device_reset(rig->device));
    }
}

const Case native_cases[] = {
    CASE(test_native_call_runs_in_order_on_a_handle),
    CASE(test_native_call_that_fails_leaves_nothing_pending),
    CASE(test_pinned_memory_serves_copies_and_outlasts_a_job),
    {0},
};
