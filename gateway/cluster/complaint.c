#include "cluster/complaint.h"

#include <stdbool.h>
#include <string.h>

/* Open MPI puts each of its paragraphs between two rules. Short ones are rare, and may be a banner's. */
enum { RULE_LENGTH = 74, SHORT_RULE_LENGTH = 60, MAX_PARAGRAPH_BYTES = 400 };

struct QnComplaint {
    GString *paragraph;
    bool is_in_paragraph;
    char *reason;
    bool is_settled; /* until then, the reason is the latest line */
};

QnComplaint *qn_complaint_new(void)
{
    QnComplaint *complaint = g_new0(QnComplaint, 1);
    complaint->paragraph = g_string_new("");
    return complaint;
}

void qn_complaint_free(QnComplaint *complaint)
{
    g_string_free(complaint->paragraph, TRUE);
    g_free(complaint->reason);
    g_free(complaint);
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

static void blame(QnComplaint *complaint, const char *text)
{
    g_free(complaint->reason);
    complaint->reason = g_strdup(text);
}

static const char *end_paragraph(QnComplaint *complaint, size_t rule_length)
{
    char *text = g_strchomp(complaint->paragraph->str);
    /* With a router between two hosts, each is told of a subnet that only the other has. */
    if (!*text || strstr(text, "Did not find interface matching this subnet"))
        return NULL;
    /* These say only that a process failed. It has given the cause itself, just before. */
    if (complaint->reason && matches("unable to reliably start|lost communication|non-zero", text)) {
        complaint->is_settled = true;
        return NULL;
    }
    if (!complaint->is_settled)
        blame(complaint, text);
    complaint->is_settled |= rule_length == RULE_LENGTH && !g_str_has_prefix(text, "WARNING");
    return text;
}

const char *qn_complaint_read(QnComplaint *complaint, const char *line)
{
    GString *paragraph = complaint->paragraph;
    size_t n_dashes = strspn(line, "-");
    if (line[n_dashes] == '\0' && n_dashes != RULE_LENGTH && n_dashes != SHORT_RULE_LENGTH)
        return NULL;
    if (line[n_dashes] == '\0') {
        complaint->is_in_paragraph = !complaint->is_in_paragraph;
        if (!complaint->is_in_paragraph)
            return end_paragraph(complaint, n_dashes);
        g_string_truncate(paragraph, 0);
        return NULL;
    }
    if (g_str_has_prefix(line, "quern-link: ")) {
        blame(complaint, strchr(line, ' ') + 1);
        complaint->is_settled = true;
    } else if (complaint->is_in_paragraph && !g_str_has_prefix(line, "quern-")) {
        if (paragraph->len < MAX_PARAGRAPH_BYTES)
            g_string_append_printf(paragraph, "%s ", line);
        return NULL;
    } else if (matches("Warning: setpgid|show_help\\.c|help message|help_aggregate", line)) {
        return NULL; /* Open MPI's talk of its own workings */
    } else if (!complaint->is_settled) {
        blame(complaint, line);
    }
    return line;
}

const char *qn_complaint_reason(const QnComplaint *complaint)
{
    return complaint->reason;
}
