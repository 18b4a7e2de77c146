/* Listing, describing, downloading and deleting datasets. */
#include "http/download.h"
#include "http/routes.h"
#include "jobs/json_text.h"

#include <inttypes.h>
#include <string.h>

static json_t *resident_on(const QnCluster *cluster, const QnVersion *version)
{
    const GPtrArray *nodes = qn_cluster_nodes(cluster);
    json_t *ids = json_array();
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        const QnBlockState *block = g_hash_table_lookup(node->blocks, &version->id);
        for (uint32_t j = 0; block && j < node->n_devices; j++)
            if (block->loaded & qn_device_targets(&node->devices[j].inventory))
                json_array_append_new(ids, json_string(node->devices[j].inventory.id));
    }
    return ids;
}

/* Names need no escaping. */
static void append_dataset(GString *out, const QnServices *services, const QnVersion *version)
{
    const QnArray *array = &version->array;
    g_autofree char *shape = qn_shape_format(&array->shape);
    g_string_append_printf(out,
                           "{\"name\":\"%s\",\"dtype\":\"%s\",\"shape\":%s,\"bytes\":%" PRIu64
                           ",\"version\":%" PRId64 ",\"checksum\":\"xxh3:%016" PRIx64
                           "\",\"url\":\"/datasets/%s/data.npy\"",
                           version->name, qn_dtypes[array->dtype].name, shape, qn_array_size_bytes(array),
                           version->id, version->checksum, version->name);
    qn_json_put_time(out, ",\"created_at\":", version->id);
    qn_json_put(out, ",\"resident_on\":", resident_on(services->cluster, version));
    qn_json_put(out, ",\"pins\":", qn_pins_list(services->pins, version->name));
    g_autoptr(GError) damage = NULL;
    if (version->is_damaged)
        qn_version_fail_damaged((QnVersion *)version, &damage);
    const GError *fault = damage ? damage : qn_pins_fault(services->pins, version->name, NULL);
    qn_json_put(
        out, ",\"error\":", fault ? qn_json_error(qn_error_code(fault), fault->message, NULL) : json_null());
    g_string_append_c(out, '}');
}

void qn_reply_dataset(QnRequest *request, unsigned status, const QnVersion *version)
{
    GString *text = g_string_new("");
    append_dataset(text, &request->http->services, version);
    qn_reply_json_text(request, status, text);
}

QnVersion *qn_request_dataset(QnRequest *request)
{
    g_autoptr(GError) error = NULL;
    QnVersion *version = qn_catalog_find(request->http->services.catalog, request->segments[0], &error);
    if (version)
        return qn_arena_own(request->arena, qn_version_hold(version), (GDestroyNotify)qn_version_release);
    qn_reply_error(request, error);
    return NULL;
}

void qn_handle_list_datasets(QnRequest *request)
{
    g_autoptr(GPtrArray) versions = qn_catalog_list(request->http->services.catalog, QN_VERSION_DATASET);
    GString *text = g_string_new("{\"datasets\":[");
    for (guint i = 0; i < versions->len; i++)
        append_dataset(g_string_append(text, i ? "," : ""), &request->http->services, versions->pdata[i]);
    qn_reply_json_text(request, MHD_HTTP_OK, g_string_append(text, "]}"));
}

void qn_handle_get_dataset(QnRequest *request)
{
    const QnVersion *version = qn_request_dataset(request);
    if (version)
        qn_reply_dataset(request, MHD_HTTP_OK, version);
}

void qn_delete_stored(QnRequest *request, QnVersionKind kind)
{
    g_autoptr(GError) error = NULL;
    QnCatalog *catalog = request->http->services.catalog;
    QnVersion *version = qn_catalog_find_as(catalog, kind, request->segments[0], &error);
    if (version && qn_catalog_delete(catalog, version, &error))
        qn_reply_when_synced(request);
    else
        qn_reply_error(request, error);
}

void qn_handle_delete_dataset(QnRequest *request)
{
    qn_delete_stored(request, QN_VERSION_DATASET);
}

void qn_handle_dataset_data(QnRequest *request)
{
    QnVersion *version = qn_request_dataset(request);
    if (!version)
        return;
    g_autoptr(GError) error = NULL;
    const QnFormat *format =
        qn_download_format(request->route->pattern, request->arena, &(const char *){0}, NULL);
    QnArray array;
    if (!version->is_damaged && qn_version_read(version, request->arena, &array, &error) &&
        qn_download(request, &array, format, version, &error)) {
        qn_reply_header(request, MHD_HTTP_HEADER_ETAG,
                        qn_arena_printf(request->arena, "\"%" PRId64 "\"", version->id));
        return;
    }
    if (version->is_damaged) {
        g_clear_error(&error);
        qn_version_fail_damaged(version, &error);
        error->code = QN_INTERNAL;
    }
    qn_reply_error(request, error);
}
