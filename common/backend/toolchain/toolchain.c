#include "toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OUTPUT_BYTES = 32 << 10 };

static char **environment_for(const QnToolchain *toolchain)
{
    char **environment = g_get_environ();
    environment = g_environ_setenv(environment, "LC_ALL", "C", TRUE);
    environment = g_environ_setenv(environment, "TMPDIR", toolchain->scratch, TRUE);
    /* Compilers then record the folder as we spell it, even if links lead to it. */
    environment = g_environ_setenv(environment, "PWD", toolchain->folder, TRUE);
    /* These would change what a program compiles to, unseen by the compile cache. */
    environment = g_environ_unsetenv(environment, "CPATH");
    environment = g_environ_unsetenv(environment, "CPLUS_INCLUDE_PATH");
    return g_environ_unsetenv(environment, "C_INCLUDE_PATH");
}

static void cut_short(GString *output)
{
    static const char note[] = "(further messages are left out)\n";
    const char *line_end = memrchr(output->str, '\n', MAX_OUTPUT_BYTES - sizeof note);
    g_string_truncate(output, line_end ? (size_t)(line_end - output->str) + 1 : 0);
    g_string_append(output, note);
}

/* Reads to the end, also past the bound, so that the writer is never blocked. */
static void collect(int descriptor, GString *output)
{
    char chunk[4096];
    ssize_t size;
    while ((size = TEMP_FAILURE_RETRY(read(descriptor, chunk, sizeof chunk))) > 0)
        if (output->len <= MAX_OUTPUT_BYTES)
            g_string_append_len(output, chunk, size);
    if (output->len > MAX_OUTPUT_BYTES)
        cut_short(output);
}

static bool wait_for(GPid pid, const char *name, GError **error)
{
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return qn_fail_errno(error, "cannot wait for %s", name);
    if (WIFSIGNALED(status))
        return qn_fail(error, QN_COMPILE_ERROR, "%s was stopped: %s", name, g_strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0 ||
           qn_fail(error, QN_COMPILE_ERROR, "%s exited with status %d", name, WEXITSTATUS(status));
}

bool qn_toolchain_run(const QnToolchain *toolchain, const char *const *argv, GError **error)
{
    /* Looked up here, as the child runs among the user's files and the PATH may hold a relative folder. */
    g_autofree char *program = g_find_program_in_path(argv[0]);
    if (!program)
        return qn_fail(error, QN_UNSUPPORTED, "the node has no %s on its PATH", argv[0]);
    g_auto(GStrv) command = g_strdupv((char **)argv);
    g_free(command[0]);
    command[0] = g_canonicalize_filename(program, NULL);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return qn_fail_errno(error, "cannot make a pipe for %s", argv[0]);
    g_auto(GStrv) environment = environment_for(toolchain);
    GPid pid;
    bool started = g_spawn_async_with_fds(toolchain->folder, command, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                          NULL, NULL, &pid, -1, ends[1], ends[1], error);
    close(ends[1]);
    if (started)
        collect(ends[0], toolchain->output);
    close(ends[0]);
    return started && wait_for(pid, argv[0], error);
}
