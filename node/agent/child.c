#include "child.h"

#include "folder.h"
#include "wire/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { PIPE_BYTES = 64 * 1024, MAX_DYING_MS = 500 };

struct QnChild {
    GPid pid;
    char *folder;
    QnChannel *channel;
    QnBlob *status;
    int output_fd;
    guint output_watch, exit_watch;
    const QnChildHandlers *handlers;
    void *context;
};

static void child_free(QnChild *child)
{
    g_clear_handle_id(&child->output_watch, g_source_remove);
    g_clear_pointer(&child->channel, qn_channel_free);
    g_clear_pointer(&child->status, qn_blob_unref);
    if (child->output_fd >= 0)
        close(child->output_fd);
    qn_folder_remove(child->folder);
    g_free(child->folder);
    g_free(child);
}

/* Returns false at the end of the output. One read empties the pipe. */
static bool read_output(QnChild *child)
{
    char text[PIPE_BYTES];
    ssize_t n = read(child->output_fd, text, sizeof text);
    if (n > 0 && child->handlers->on_output)
        child->handlers->on_output((QnBytes){text, (size_t)n}, child->context);
    return n != 0;
}

static gboolean on_readable(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, void *context)
{
    QnChild *child = context;
    if (!read_output(child))
        child->output_watch = 0;
    return child->output_watch != 0;
}

static void on_message(const QnMessage *message, void *context)
{
    QnChild *child = context;
    /* A worker has no files to name: the agent would be reading them on its behalf. */
    if (message->attachment.blob && qn_blob_path(message->attachment.blob))
        qn_child_kill(child);
    else
        child->handlers->on_message(message, child->context);
}

static void on_close(void *context)
{
    qn_child_kill(context);
}

static char *describe_exit(int status)
{
    if (WIFEXITED(status))
        return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
    int number = WTERMSIG(status);
    const char *name = sigabbrev_np(number);
    return g_strdup_printf("was ended by SIG%s (%s)", name ? name : "NAL",
                           number == SIGKILL ? "perhaps the node ran out of memory" : g_strsignal(number));
}

static void on_exited(GPid pid, int status, void *context)
{
    QnChild *child = context;
    kill(-pid, SIGKILL);
    qn_channel_drain(child->channel);
    read_output(child);
    g_autofree char *how = describe_exit(status);
    child->handlers->on_exit(how, child->context);
    child_free(child);
}

/* Between fork and exec. */
static void settle_in(void *data)
{
    const cpu_set_t *cores = data;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sched_setaffinity(0, sizeof *cores, cores);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* If memory runs out, the kernel should take a worker, which costs one job. */
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0 && write(fd, "1000", 4) >= 0)
        close(fd);
}

static char **child_environment(const char *folder, const QnHome *home)
{
    static const char *const foreign[] = {"OMPI_", "ORTE_", "OPAL_", "PMIX_", "PRTE_", "QUERN_"};
    char **environment = g_get_environ();
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        for (size_t i = 0; i < G_N_ELEMENTS(foreign); i++)
            if (g_str_has_prefix(*name, foreign[i]))
                environment = g_environ_unsetenv(environment, *name);
    g_autofree char *n_threads = g_strdup_printf("%d", CPU_COUNT(home->cores));
    g_autofree char *size = g_strdup_printf("%" G_GUINT64_FORMAT, home->share->coprocessor_bytes);
    environment = g_environ_setenv(environment, QN_COPROCESSOR_BYTES_VARIABLE, size, TRUE);
    environment = g_environ_setenv(environment, "OMP_NUM_THREADS", n_threads, TRUE);
    /* A third of libgomp's own. With much less, threads fall asleep between the launches of a loop. */
    environment = g_environ_setenv(environment, "GOMP_SPINCOUNT", "100000", FALSE);
    return g_environ_setenv(environment, "TMPDIR", folder, TRUE);
}

static bool spawn(QnChild *child, const QnHome *home, const char *const *argv, GError **error)
{
    int sockets[2], output[2];
    if (!g_mkdtemp(child->folder))
        return qn_fail_errno(error, "cannot make a folder in %s", home->scratch_folder);
    if (!(child->status = qn_blob_new_shared(sizeof(QnWorkerStatus), error)))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return qn_fail_errno(error, "cannot make a socket for a worker");
    child->channel = qn_channel_new(sockets[0]);

    g_auto(GStrv) environment = child_environment(child->folder, home);
    bool ok = g_unix_open_pipe(output, FD_CLOEXEC, error);
    if (ok) {
        child->output_fd = output[0];
        const int from[] = {sockets[1], qn_blob_fd(child->status, NULL)};
        const int to[] = {QN_WORKER_CHANNEL_FD, QN_WORKER_STATUS_FD};
        ok = g_spawn_async_with_pipes_and_fds(child->folder, argv, (const char *const *)environment,
                                              G_SPAWN_DO_NOT_REAP_CHILD, settle_in, (void *)home->cores, -1,
                                              output[1], output[1], from, to, G_N_ELEMENTS(from), &child->pid,
                                              NULL, NULL, NULL, error);
        close(output[1]);
    }
    close(sockets[1]);
    return ok;
}

QnChild *qn_child_start(const QnHome *home, const char *role, QnBackendId backend, uint32_t index,
                        const QnChildHandlers *handlers, void *context, GError **error)
{
    QnChild *child = g_new0(QnChild, 1);
    *child = (QnChild){.output_fd = -1, .handlers = handlers, .context = context};
    child->folder = g_strdup_printf("%s/%s-XXXXXX", home->scratch_folder, role);
    g_autofree char *program = qn_install_path("bin/quern-worker"), *number = g_strdup_printf("%u", index);
    if (!spawn(child, home, (const char *[]){program, role, qn_backend_names[backend], number, NULL},
               error)) {
        child_free(child);
        return NULL;
    }
    g_unix_set_fd_nonblocking(child->output_fd, TRUE, NULL);
    child->output_watch = g_unix_fd_add(child->output_fd, G_IO_IN | G_IO_HUP, on_readable, child);
    child->exit_watch = g_child_watch_add(child->pid, on_exited, child);
    qn_channel_attach(child->channel, on_message, on_close, child);
    return child;
}

QnChannel *qn_child_channel(QnChild *child)
{
    return child->channel;
}

void qn_child_drain_output(QnChild *child)
{
    read_output(child);
}

uint32_t qn_child_step(QnChild *child)
{
    QnWorkerStatus status;
    return qn_blob_read(child->status, 0, &status, sizeof status, NULL) ? status.step : 0;
}

void qn_child_reset_step(QnChild *child)
{
    qn_blob_write(child->status, offsetof(QnWorkerStatus, step), &(uint32_t){QN_NO_STEP_YET},
                  sizeof(uint32_t), NULL);
}

void qn_child_kill(QnChild *child)
{
    kill(-child->pid, SIGKILL);
    kill(child->pid, SIGKILL); /* in case it has left its process group */
}

static void on_collected(GPid pid G_GNUC_UNUSED, int status G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
}

/* A process that is stuck in a driver does not die when it is killed, and must not take the agent with it. */
void qn_child_stop(QnChild *child)
{
    g_source_remove(child->exit_watch);
    qn_child_kill(child);
    for (int waited_ms = 0; waitpid(child->pid, NULL, WNOHANG) == 0; waited_ms++) {
        if (waited_ms == MAX_DYING_MS) {
            g_child_watch_add(child->pid, on_collected, NULL);
            break;
        }
        g_usleep(1000);
    }
    child_free(child);
}
