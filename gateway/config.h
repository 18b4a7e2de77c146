/* The gateway's settings, from its flags and from QUERN_* variables. */
#pragma once

#include "arena.h"
#include "error.h"

typedef struct {
    const char *listen;
    const char *data_folder; /* absolute */
    const char *token;       /* NULL if there is none */
    uint32_t n_local_nodes, group_size, n_coprocessors;
    /* Each is 0 if it is left to the node. */
    uint64_t coprocessor_bytes, node_bytes, compile_bytes, scratch_bytes;
    uint32_t compile_timeout_s;
    bool allows_unconfined;
    uint64_t max_url_bytes;
    const char *const *url_prefixes; /* ends with NULL */
    /* Each is NULL if it is not set. */
    const char *hosts, *hostfile, *ssh_options, *node_program;
} QnConfig;

/* The settings live in `arena`. Exits on --help, --version and unknown flags. */
bool qn_config_read(char **argv, QnArena *arena, QnConfig *config, GError **error);
