#include "background.h"

typedef struct {
    void (*work)(void *data);
    void (*done)(void *data);
    void *data;
} Chore;

struct QnBackground {
    GSource source;
    GThreadPool *pool;
    GAsyncQueue *finished;
    guint n_owed;
};

static void work(void *data, void *context)
{
    Chore *chore = data;
    QnBackground *background = context;
    chore->work(chore->data);
    g_async_queue_push(background->finished, chore);
    g_source_set_ready_time(&background->source, 0);
}

static void complete(QnBackground *background, Chore *chore)
{
    background->n_owed--;
    chore->done(chore->data);
    g_free(chore);
}

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    QnBackground *background = (QnBackground *)source;
    g_source_set_ready_time(source, -1);
    for (Chore *chore; (chore = g_async_queue_try_pop(background->finished));)
        complete(background, chore);
    return G_SOURCE_CONTINUE;
}

QnBackground *qn_background_new(int n_threads)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    QnBackground *background = (QnBackground *)g_source_new(&functions, sizeof *background);
    background->pool = g_thread_pool_new(work, background, n_threads, TRUE, NULL);
    background->finished = g_async_queue_new();
    g_source_attach(&background->source, NULL);
    return background;
}

void qn_background_free(QnBackground *background)
{
    while (background->n_owed > 0)
        complete(background, g_async_queue_pop(background->finished));
    g_thread_pool_free(background->pool, FALSE, TRUE);
    g_async_queue_unref(background->finished);
    g_source_destroy(&background->source);
    g_source_unref(&background->source);
}

void qn_background_run(QnBackground *background, void (*chore_work)(void *data), void (*done)(void *data),
                       void *data)
{
    background->n_owed++;
    g_thread_pool_push(background->pool, g_memdup2(&(Chore){chore_work, done, data}, sizeof(Chore)), NULL);
}
