/* quern-gateway: serves the API, keeps all that must last, and runs the cluster. One thread does all but
 * the slow file work. */
#include "config.h"
#include "http/server.h"
#include "jobs/url.h"
#include "service.h"

#include <glib-unix.h>
#include <signal.h>
#include <stdio.h>

static void announce(void *server)
{
    printf("quern: ready at %s\n", qn_server_url(server));
    (void)fflush(stdout);
}

static gboolean on_signal(void *loop)
{
    g_main_loop_quit(loop);
    return G_SOURCE_CONTINUE;
}

static bool serve(const QnConfig *config, GError **error)
{
    g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
    g_unix_signal_add(SIGTERM, on_signal, loop);
    g_unix_signal_add(SIGINT, on_signal, loop);
    /* Unless nohup has asked that it outlive its terminal. */
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        g_unix_signal_add(SIGHUP, on_signal, loop);

    g_autoptr(QnStore) store = qn_store_open(config->data_folder, error);
    g_autoptr(QnCluster) cluster = store ? qn_cluster_new(config, error) : NULL;
    g_autoptr(QnCatalog) catalog = cluster ? qn_catalog_open(store, cluster, error) : NULL;
    g_autoptr(QnPins) pins = catalog ? qn_pins_open(store, cluster, catalog, error) : NULL;
    g_autoptr(QnJobs) jobs = pins ? qn_jobs_new(config, store, cluster, catalog, error) : NULL;
    QnServer *server =
        jobs ? qn_server_start(config, &(QnServices){store, cluster, catalog, pins, jobs}, error) : NULL;
    if (!server)
        return false;
    qn_cluster_start(cluster, announce, server);
    bool ok = qn_cluster_run(cluster, loop, error);

    qn_server_stop(server);
    qn_dispatch_stop(qn_jobs_dispatch(jobs));
    qn_cluster_stop(cluster);
    qn_server_free(server);
    return ok;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    g_autoptr(GError) error = NULL;
    QnConfig config;
    return qn_config_read(argv, arena, &config, &error) && qn_url_start(&config, &error) &&
                   serve(&config, &error)
               ? 0
               : qn_service_fail(error);
}
