/* The certificate and key that the gateway serves HTTPS with. */
#pragma once

#include "arena.h"
#include "error.h"

/* For GnuTLS: TLS 1.2 and 1.3, with forward secrecy and authenticated encryption. */
#define QN_TLS_PRIORITIES "PFS:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-MAC-ALL:+AEAD"

typedef struct {
    const char *certificates, *key; /* PEM */
} QnTls;

/* Reads the two files, and says what keeps them from serving. Either path is NULL if it was not given. */
const QnTls *qn_tls_read(const char *certificate_path, const char *key_path, QnArena *arena, GError **error);
