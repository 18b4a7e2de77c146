#include "config.h"

#include "service.h"
#include "wire/worker.h"

#include <string.h>
#include <unistd.h>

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
    TLS_CERT,
    TLS_KEY,
    KEEP,
    ALLOW_URL,
    MAX_URL_SIZE,
    MAX_JSON_SIZE,
    MAX_UPLOAD_SIZE,
    MAX_SNAPSHOT_SIZE,
    MAX_QUEUE,
    QUEUE_MEMORY,
    MAX_CONNECTIONS,
    IDLE_TIMEOUT,
    COMPILE_TIMEOUT,
    COMPILE_MEMORY,
    SCRATCH_SIZE,
    ALLOW_READ,
    ALLOW_UNCONFINED,
    N_FLAGS
};
enum { MAX_LOCAL_NODES = 1024, MAX_GROUP_SIZE = 1024, MAX_TIMEOUT_S = 86400, MAX_COUNT = 1000000000 };

/* One without a placeholder is a switch. One with a separator may be repeated, and its value is a list. */
static const struct {
    const char *name, *placeholder, *help, *separator;
} flags[N_FLAGS] = {
    [LISTEN] = {"listen", "HOST:PORT", "Where to serve (127.0.0.1:8080); port 0 picks a free one"},
    [DATA] = {"data", "DIR", "Where jobs and results are kept ($XDG_STATE_HOME/quern)"},
    [NODES] = {"nodes", "N", "Agents on this machine, sharing out its cores and GPUs (1, or 0 with hosts)"},
    [HOSTS] = {"hosts", "A,B", "Agents elsewhere; a name with several addresses means each of them"},
    [HOSTFILE] = {"hostfile", "FILE", "The same, one on each line; it is read again while running"},
    [GROUP_SIZE] = {"group-size", "K", "Nodes under one mpirun, which are lost together (1)"},
    [SSH_OPTIONS] = {"ssh-options", "TEXT", "Passed to ssh, such as \"-p 2222 -i KEY\""},
    [NODE_PROGRAM] = {"node-program", "PATH", "Where quern-node is on the hosts (where it is here)"},
    [NODE_MEMORY] = {"node-memory", "SIZE",
                     "What each node may use for arrays (7/8 of its machine's memory)"},
    [COPROCESSORS] = {"coprocessors", "N", "Offload devices on each node (0)"},
    [COPROCESSOR_MEMORY] = {"coprocessor-memory", "SIZE", "The memory of each (1G)"},
    [TOKEN_FILE] = {"token-file", "FILE", "Holds the bearer token, which any address but loopback needs"},
    [TLS_CERT] = {"tls-cert", "FILE", "Serves HTTPS with this certificate and its chain, in PEM"},
    [TLS_KEY] = {"tls-key", "FILE", "Its private key, in PEM"},
    [KEEP] = {"keep", "DURATION", "How long finished jobs and their outputs stay (7d), or forever"},
    [ALLOW_URL] = {"allow-url", "PREFIX", "Lets buffers be fetched from under this URL; may be repeated",
                   " "},
    [MAX_URL_SIZE] = {"max-url-size", "SIZE", "The most that one of them may hold (16G)"},
    [MAX_JSON_SIZE] = {"max-json-size", "SIZE", "The most JSON in one request (32M)"},
    [MAX_UPLOAD_SIZE] = {"max-upload-size", "SIZE", "The most that one request may hold in all (1T)"},
    [MAX_SNAPSHOT_SIZE] = {"max-snapshot-size", "SIZE", "The most that one job may emit in all (256G)"},
    [MAX_QUEUE] = {"max-queue", "N", "The most jobs that have not ended (1000000)"},
    [QUEUE_MEMORY] = {"queue-memory", "SIZE", "The memory that they may take (a quarter of the machine's)"},
    [MAX_CONNECTIONS] = {"max-connections", "N", "The most requests under way at once (16384)"},
    [IDLE_TIMEOUT] = {"idle-timeout", "SECONDS", "How long an idle or stalled client is waited for (60)"},
    [COMPILE_TIMEOUT] = {"compile-timeout", "SECONDS", "How long a compile may take (300)"},
    [COMPILE_MEMORY] = {"compile-memory", "SIZE", "How much memory it may use (4G)"},
    [SCRATCH_SIZE] = {"scratch-size", "SIZE", "What a job or a compile may write to a node's disk (1G)"},
    [ALLOW_READ] = {"allow-read", "DIR", "Lets jobs read a folder of drivers or libraries; may be repeated",
                    ":"},
    [ALLOW_UNCONFINED] = {"allow-unconfined", NULL, "Beyond loopback, use nodes that cannot confine jobs"},
};

/* Each is NULL unless its flag or its variable is set. */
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
            given[i] ? g_strjoinv(flags[i].separator,
                                  given[i] + (flags[i].separator ? 0 : g_strv_length(given[i]) - 1))
                     : NULL;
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

/* A bare number is refused: whoever writes 30 for days would lose results that were meant to stay. */
static bool read_keep(const char *text, int64_t *keep_us, GError **error)
{
    static const char units[] = "smhdw";
    static const int unit_s[] = {1, 60, 3600, 86400, 7 * 86400};
    bool is_duration =
        g_regex_match_simple("^([0-9]{1,9}([.][0-9]+)?[smhdw])+$", text, G_REGEX_DOLLAR_ENDONLY, 0);
    double seconds = 0;
    char *unit;
    for (const char *next = text; is_duration && *next; next = unit + 1) {
        double count = g_ascii_strtod(next, &unit);
        seconds += count * unit_s[strchr(units, *unit) - units];
    }
    *keep_us = (int64_t)(MIN(seconds, 1e12) * G_USEC_PER_SEC);
    return seconds >= 1 || g_str_equal(text, "forever") ||
           qn_fail(
               error, QN_BAD_REQUEST,
               "--keep takes a duration of 1s or more, such as 90m, 12h or 7d, or \"forever\", not \"%s\"",
               text);
}

static bool read_token(const char *path, QnArena *arena, const char **token, GError **error)
{
    char *text;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, error)) {
        g_prefix_error(error, "--token-file: ");
        return false;
    }
    qn_arena_own(arena, text, g_free);
    bool is_word = strlen(text) == size;
    *token = g_strstrip(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text);
    for (const char *c = *token; *c; c++)
        is_word &= g_ascii_isgraph(*c);
    if (!is_word)
        return qn_fail(error, QN_BAD_REQUEST, "the token in %s must be one word of printable ASCII", path);
    return **token || qn_fail(error, QN_BAD_REQUEST, "the token file %s is empty", path);
}

static const char *absolute(const char *path, QnArena *arena)
{
    return path ? qn_arena_own(arena, g_canonicalize_filename(path, NULL), g_free) : NULL;
}

static const char *const *read_list(const char *const values[N_FLAGS], int flag, QnArena *arena)
{
    g_auto(GStrv) words = g_strsplit(values[flag] ? values[flag] : "", flags[flag].separator, -1);
    const char **list = qn_arena_array(arena, const char *, g_strv_length(words) + 1), **next = list;
    for (char **word = words; *word; word++)
        if (**word)
            *next++ = flag == ALLOW_READ ? absolute(*word, arena) : qn_arena_text(arena, *word);
    return list;
}

static bool read_access(const char *const values[N_FLAGS], QnArena *arena, QnConfig *config, GError **error)
{
    if (!(config->address = qn_address_resolve(config->listen, arena, error)) ||
        (values[TOKEN_FILE] && !read_token(values[TOKEN_FILE], arena, &config->token, error)))
        return false;
    config->is_public = !qn_address_is_loopback(config->address->ai_addr);
    if (config->is_public && !config->token)
        return qn_fail(
            error, QN_FORBIDDEN,
            "%s is not loopback, and whoever reaches the gateway can run code; give it a token with "
            "--token-file",
            config->listen);
    return !(values[TLS_CERT] || values[TLS_KEY]) ||
           (config->tls = qn_tls_read(values[TLS_CERT], values[TLS_KEY], arena, error));
}

bool qn_config_read(char **argv, QnArena *arena, QnConfig *config, GError **error)
{
    const char *values[N_FLAGS];
    read_flags(argv, arena, values);
    const char *data =
        values[DATA] ? values[DATA] : qn_arena_printf(arena, "%s/quern", g_get_user_state_dir());
    *config = (QnConfig){
        .listen = values[LISTEN] ? values[LISTEN] : "127.0.0.1:8080",
        .data_folder = absolute(data, arena),
        .n_local_nodes = !values[HOSTS] && !values[HOSTFILE],
        .group_size = 1,
        .max_url_bytes = (uint64_t)16 << 30,
        .max_json_bytes = 32 << 20,
        .max_upload_bytes = (uint64_t)1 << 40,
        .max_snapshot_bytes = (uint64_t)256 << 30,
        .queue_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4,
        .max_queue = 1000000,
        .max_connections = 16384,
        .idle_timeout_s = 60,
        .url_prefixes = read_list(values, ALLOW_URL, arena),
        .readable_folders = read_list(values, ALLOW_READ, arena),
        .token_file = absolute(values[TOKEN_FILE], arena),
        .tls_key_file = absolute(values[TLS_KEY], arena),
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
           read_size(values, MAX_JSON_SIZE, &config->max_json_bytes, error) &&
           read_size(values, MAX_UPLOAD_SIZE, &config->max_upload_bytes, error) &&
           read_size(values, MAX_SNAPSHOT_SIZE, &config->max_snapshot_bytes, error) &&
           read_size(values, QUEUE_MEMORY, &config->queue_bytes, error) &&
           read_count(values, MAX_QUEUE, 1, MAX_COUNT, &config->max_queue, error) &&
           read_count(values, MAX_CONNECTIONS, 1, MAX_COUNT, &config->max_connections, error) &&
           read_count(values, IDLE_TIMEOUT, 1, MAX_TIMEOUT_S, &config->idle_timeout_s, error) &&
           read_keep(values[KEEP] ? values[KEEP] : "7d", &config->keep_us, error) &&
           read_count(values, COMPILE_TIMEOUT, 1, MAX_TIMEOUT_S, &config->compile_timeout_s, error) &&
           read_size(values, COMPILE_MEMORY, &config->compile_bytes, error) &&
           read_size(values, SCRATCH_SIZE, &config->scratch_bytes, error) &&
           read_switch(values, ALLOW_UNCONFINED, &config->allows_unconfined, error) &&
           read_access(values, arena, config, error);
}
