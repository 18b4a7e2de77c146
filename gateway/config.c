#include "config.h"

#include "service.h"
#include "wire/worker.h"

#include <string.h>

enum {
    LISTEN,
    DATA,
    NODES,
    HOSTS,
    HOSTFILE,
    GROUP_SIZE,
    SSH_OPTIONS,
    NODE_PROGRAM,
    NODE_MEMORY,
    COPROCESSORS,
    COPROCESSOR_MEMORY,
    TOKEN_FILE,
    ALLOW_URL,
    MAX_URL_SIZE,
    COMPILE_TIMEOUT,
    COMPILE_MEMORY,
    SCRATCH_SIZE,
    ALLOW_UNCONFINED,
    N_FLAGS
};
enum { MAX_LOCAL_NODES = 1024, MAX_GROUP_SIZE = 1024, MAX_COMPILE_TIMEOUT_S = 86400 };

/* One without a placeholder is a switch. */
static const struct {
    const char *name, *placeholder, *help;
} flags[N_FLAGS] = {
    [LISTEN] = {"listen", "HOST:PORT", "Where to serve (127.0.0.1:8080); port 0 picks a free one"},
    [DATA] = {"data", "DIR", "Where jobs and results are kept ($XDG_STATE_HOME/quern)"},
    [NODES] = {"nodes", "N", "Agents on this machine, sharing out its cores and GPUs (1, or 0 with hosts)"},
    [HOSTS] = {"hosts", "A,B", "Agents elsewhere; a name with several addresses means each of them"},
    [HOSTFILE] = {"hostfile", "FILE", "The same, one on each line; it is read again while running"},
    [GROUP_SIZE] = {"group-size", "K", "Nodes under one mpirun, which are lost together (1)"},
    [SSH_OPTIONS] = {"ssh-options", "TEXT", "Passed to ssh, such as \"-p 2222 -i KEY\""},
    [NODE_PROGRAM] = {"node-program", "PATH", "Where quern-node is on the hosts (where it is here)"},
    [NODE_MEMORY] = {"node-memory", "SIZE", "What each node may use for arrays (its machine's memory)"},
    [COPROCESSORS] = {"coprocessors", "N", "Offload devices on each node (0)"},
    [COPROCESSOR_MEMORY] = {"coprocessor-memory", "SIZE", "The memory of each (1G)"},
    [TOKEN_FILE] = {"token-file", "FILE", "Holds the bearer token, which any address but loopback needs"},
    [ALLOW_URL] = {"allow-url", "PREFIX", "Lets buffers be fetched from under this URL; may be repeated"},
    [MAX_URL_SIZE] = {"max-url-size", "SIZE", "The most that one of them may hold (16G)"},
    [COMPILE_TIMEOUT] = {"compile-timeout", "SECONDS", "How long a compile may take (300)"},
    [COMPILE_MEMORY] = {"compile-memory", "SIZE", "How much memory it may use (4G)"},
    [SCRATCH_SIZE] = {"scratch-size", "SIZE", "What a job or a compile may write to a node's disk (1G)"},
    [ALLOW_UNCONFINED] = {"allow-unconfined", NULL, "Beyond loopback, use nodes that cannot confine jobs"},
};

/* Each is NULL unless its flag or its variable is set. A flag that may be repeated gives a list with spaces.
 */
static void read_flags(char **argv, QnArena *arena, const char *values[N_FLAGS])
{
    char **given[N_FLAGS] = {0};
    GOptionEntry entries[N_FLAGS + 1] = {0};
    gboolean is_on[N_FLAGS] = {0};
    for (int i = 0; i < N_FLAGS; i++)
        entries[i] = (GOptionEntry){
            .long_name = flags[i].name,
            .arg = flags[i].placeholder ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
            .arg_data = flags[i].placeholder ? (void *)&given[i] : &is_on[i],
            .description = flags[i].help,
            .arg_description = flags[i].placeholder,
        };
    qn_service_start(argv, "Runs the Quern service. Each flag is also a variable: --data is QUERN_DATA.",
                     entries);

    for (int i = 0; i < N_FLAGS; i++) {
        g_autofree char *variable = g_ascii_strup(qn_arena_printf(arena, "QUERN_%s", flags[i].name), -1);
        g_autofree char *words =
            given[i] ? g_strjoinv(" ", given[i] + (i == ALLOW_URL ? 0 : g_strv_length(given[i]) - 1)) : NULL;
        const char *value = is_on[i] ? "1" : words ? words : g_getenv(g_strdelimit(variable, "-", '_'));
        values[i] = value && *value ? qn_arena_text(arena, value) : NULL;
        g_strfreev(given[i]);
    }
}

static bool read_count(const char *const values[N_FLAGS], int flag, uint32_t low, uint32_t high,
                       uint32_t *count, GError **error)
{
    guint64 value = *count;
    if (values[flag] && !g_ascii_string_to_unsigned(values[flag], 10, low, high, &value, NULL))
        return qn_fail(error, QN_BAD_REQUEST, "--%s takes a number from %u to %u, not \"%s\"",
                       flags[flag].name, low, high, values[flag]);
    *count = (uint32_t)value;
    return true;
}

static bool read_switch(const char *const values[N_FLAGS], int flag, bool *is_on, GError **error)
{
    uint32_t number = 0;
    if (!read_count(values, flag, 0, 1, &number, error))
        return false;
    *is_on = number;
    return true;
}

static bool read_size(const char *const values[N_FLAGS], int flag, uint64_t *size_bytes, GError **error)
{
    return qn_service_read_size(flags[flag].name, values[flag], size_bytes, error);
}

static bool read_token(const char *path, QnArena *arena, const char **token, GError **error)
{
    char *text;
    if (!g_file_get_contents(path, &text, NULL, error))
        return false;
    qn_arena_own(arena, text, g_free);
    *token = g_strstrip(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text);
    for (const char *c = *token; *c; c++)
        if (!g_ascii_isgraph(*c))
            return qn_fail(error, QN_BAD_REQUEST, "the token in %s must be one word of printable ASCII",
                           path);
    return **token || qn_fail(error, QN_BAD_REQUEST, "the token file %s is empty", path);
}

bool qn_config_read(char **argv, QnArena *arena, QnConfig *config, GError **error)
{
    const char *values[N_FLAGS];
    read_flags(argv, arena, values);
    const char *data =
        values[DATA] ? values[DATA] : qn_arena_printf(arena, "%s/quern", g_get_user_state_dir());
    *config = (QnConfig){
        .listen = values[LISTEN] ? values[LISTEN] : "127.0.0.1:8080",
        .data_folder = qn_arena_own(arena, g_canonicalize_filename(data, NULL), g_free),
        .n_local_nodes = !values[HOSTS] && !values[HOSTFILE],
        .group_size = 1,
        .max_url_bytes = (uint64_t)16 << 30,
        .url_prefixes = qn_arena_own(arena, g_strsplit(values[ALLOW_URL] ? values[ALLOW_URL] : "", " ", -1),
                                     (GDestroyNotify)g_strfreev),
        .hosts = values[HOSTS],
        .hostfile = values[HOSTFILE],
        .ssh_options = values[SSH_OPTIONS],
        .node_program = values[NODE_PROGRAM],
    };
    return read_count(values, NODES, 0, MAX_LOCAL_NODES, &config->n_local_nodes, error) &&
           read_count(values, GROUP_SIZE, 1, MAX_GROUP_SIZE, &config->group_size, error) &&
           read_count(values, COPROCESSORS, 0, QN_MAX_COPROCESSORS, &config->n_coprocessors, error) &&
           read_size(values, COPROCESSOR_MEMORY, &config->coprocessor_bytes, error) &&
           read_size(values, NODE_MEMORY, &config->node_bytes, error) &&
           read_size(values, MAX_URL_SIZE, &config->max_url_bytes, error) &&
           read_count(values, COMPILE_TIMEOUT, 1, MAX_COMPILE_TIMEOUT_S, &config->compile_timeout_s, error) &&
           read_size(values, COMPILE_MEMORY, &config->compile_bytes, error) &&
           read_size(values, SCRATCH_SIZE, &config->scratch_bytes, error) &&
           read_switch(values, ALLOW_UNCONFINED, &config->allows_unconfined, error) &&
           (!values[TOKEN_FILE] || read_token(values[TOKEN_FILE], arena, &config->token, error));
}
