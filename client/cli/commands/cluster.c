#include "commands/cluster.h"

#include "table.h"

static void tabulate_nodes(QnTable *table, const json_t *nodes)
{
    qn_table_add(table, "NAME", "HOST", "STATE", "DEVICES", "REASON", NULL);
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        g_autofree char *devices = qn_member_list(node, "devices");
        qn_table_add(table, qn_member_text(node, "name"), qn_member_text(node, "host"),
                     qn_member_text(node, "state"), devices, qn_member_text(node, "reason"), NULL);
    }
}

static char *format_size(const json_t *device, const char *key)
{
    char *size = g_format_size_full((guint64)qn_member_number(device, key), G_FORMAT_SIZE_IEC_UNITS);
    /* GLib puts a no-break space before the unit, which only UTF-8 terminals show. */
    g_auto(GStrv) words = g_strsplit(size, "\u00a0", -1);
    g_free(size);
    return g_strjoinv(" ", words);
}

static void tabulate_devices(QnTable *table, const json_t *devices)
{
    qn_table_add(table, "ID", "KIND", "BACKENDS", "LANGUAGES", "MEMORY", "USED", "NAME", NULL);
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        g_autofree char *backends = qn_member_list(device, "backends");
        g_autofree char *languages = qn_member_list(device, "languages");
        g_autofree char *memory = format_size(device, "memory_bytes");
        g_autofree char *used = format_size(device, "memory_used_bytes");
        qn_table_add(table, qn_member_text(device, "id"), qn_member_text(device, "kind"), backends, languages,
                     memory, used, qn_member_text(device, "name"), NULL);
    }
}

/* `noun` is both the route and the key of the array in its answer. */
static bool list(QnService *service, const char *noun, void (*tabulate)(QnTable *, const json_t *),
                 bool as_json, GError **error)
{
    g_autofree char *route = g_strconcat("/", noun, NULL);
    g_autoptr(QnDocument) answer = qn_service_ask(service, route, error);
    if (!answer)
        return false;
    if (as_json) {
        qn_document_print(answer);
        return true;
    }
    g_autoptr(QnTable) table = qn_table_new();
    tabulate(table, json_object_get(answer->json, noun));
    qn_table_print(table);
    return true;
}

bool qn_command_nodes(QnService *service, const QnArguments *arguments, GError **error)
{
    return list(service, "nodes", tabulate_nodes, arguments->json, error);
}

bool qn_command_devices(QnService *service, const QnArguments *arguments, GError **error)
{
    return list(service, "devices", tabulate_devices, arguments->json, error);
}
