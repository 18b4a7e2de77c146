#include "http/metrics.h"

#include "background.h"
#include "http/routes.h"
#include "jobs/tally.h"

#include <glib/gstdio.h>
#include <sys/statvfs.h>

typedef struct {
    const QnRoute *route; /* NULL if none matched */
    unsigned status;
    uint64_t count;
} Replies;

static GArray *replies;

void qn_metrics_count_request(const QnRequest *request)
{
    if (!request->status)
        return;
    if (!replies)
        replies = g_array_new(FALSE, FALSE, sizeof(Replies));
    for (guint i = 0; i < replies->len; i++) {
        Replies *known = &g_array_index(replies, Replies, i);
        if (known->route == request->route && known->status == request->status) {
            known->count++;
            return;
        }
    }
    g_array_append_vals(replies, &(Replies){request->route, request->status, 1}, 1);
}

/* The text, and the family whose samples come next. */
typedef struct {
    GString *out;
    const char *name;
} Page;

static void begin(Page *page, const char *type, const char *name, const char *help)
{
    page->name = name;
    g_string_append_printf(page->out, "# HELP quern_%s %s\n# TYPE quern_%s %s\n", name, help, name, type);
}

/* Labels are pairs of a name and any text, and end with NULL. */
static G_GNUC_NULL_TERMINATED void put(Page *page, double value, ...)
{
    GString *out = g_string_append(g_string_append(page->out, "quern_"), page->name);
    va_list labels;
    va_start(labels, value);
    int n_labels = 0;
    for (const char *name; (name = va_arg(labels, const char *));) {
        g_autoptr(GString) text = g_string_new(va_arg(labels, const char *));
        g_string_replace(text, "\\", "\\\\", 0);
        g_string_replace(text, "\"", "\\\"", 0);
        g_string_replace(text, "\n", "\\n", 0);
        g_string_append_printf(out, "%c%s=\"%s\"", n_labels++ ? ',' : '{', name, text->str);
    }
    va_end(labels);
    g_string_append_printf(out, "%s %.15g\n", n_labels ? "}" : "", value);
}

static void put_alone(Page *page, const char *type, const char *name, const char *help, double value)
{
    begin(page, type, name, help);
    put(page, value, NULL);
}

static void put_histogram(Page *page, const char *name, const char *help, const QnHistogram *histogram)
{
    begin(page, "histogram", name, help);
    uint64_t count = 0;
    for (int i = 0; i <= QN_N_BOUNDS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE];
        count += histogram->counts[i];
        g_string_append_printf(
            page->out, "quern_%s_bucket{le=\"%s\"} %" G_GUINT64_FORMAT "\n", name,
            i < QN_N_BOUNDS ? g_ascii_formatd(bound, sizeof bound, "%g", qn_histogram_bounds_s[i]) : "+Inf",
            count);
    }
    g_string_append_printf(page->out, "quern_%s_sum %.15g\nquern_%s_count %" G_GUINT64_FORMAT "\n", name,
                           histogram->sum_s, name, count);
}

typedef struct {
    uint32_t by_state[QN_N_STATES], n_ready;
    int64_t oldest_ready_us;
} Census;

static void count_job(const QnRecord *record, void *context)
{
    Census *census = context;
    census->by_state[record->state]++;
    if (record->state == QN_QUEUED && !record->binding) {
        census->n_ready++;
        census->oldest_ready_us = MIN(census->oldest_ready_us, record->want.id);
    }
}

static void put_queue(Page *page, const QnJobs *jobs)
{
    int64_t now_us = g_get_real_time();
    Census census = {.oldest_ready_us = now_us};
    qn_jobs_visit_live(jobs, count_job, &census);
    begin(page, "gauge", "jobs", "Jobs that have not ended.");
    for (QnState state = 0; state < QN_SUCCEEDED; state++)
        put(page, census.by_state[state], "state", qn_state_names[state], NULL);
    put_alone(page, "gauge", "queue_length", "Queued jobs that wait only for a device.", census.n_ready);
    put_alone(page, "gauge", "queue_oldest_age_seconds",
              "The age of the oldest job that waits only for a device.",
              (double)(now_us - census.oldest_ready_us) / 1e6);
}

/* Every way for a job to end is listed from the start, so that a rate sees the first to take it. */
static void put_tally(Page *page, const QnTally *tally)
{
    put_alone(page, "counter", "jobs_accepted_total", "Jobs accepted.", (double)tally->n_accepted);
    begin(page, "counter", "jobs_ended_total", "Jobs ended. Only those that failed have a code.");
    for (QnState state = QN_SUCCEEDED; state < QN_N_STATES; state++)
        for (QnCode code = 0; code < QN_N_CODES; code++)
            if (tally->n_ended[state][code] ||
                (state == QN_FAILED ? code >= QN_COMPILE_ERROR : code == QN_OK))
                put(page, (double)tally->n_ended[state][code], "state", qn_state_names[state], "code",
                    code ? qn_code_name(code) : "", NULL);
    put_alone(page, "counter", "attempts_lost_total", "Jobs and parts lost with their node.",
              (double)tally->n_lost);
    put_histogram(page, "job_queue_seconds", "From submission to start, of ended jobs.", &tally->queue);
    put_histogram(page, "job_run_seconds", "The steps' time on devices, of succeeded jobs.", &tally->run);
    put_histogram(page, "job_duration_seconds", "From submission to end.", &tally->total);
    begin(page, "counter", "staged_bytes_total", "Bytes of arrays moved for jobs.");
    put(page, (double)tally->network_bytes, "path", "network", NULL);
    put(page, (double)tally->to_device_bytes, "path", "to_device", NULL);
    put(page, (double)tally->from_device_bytes, "path", "from_device", NULL);
    put_alone(page, "counter", "compile_cache_hits_total",
              "Jobs and parts that found their programs compiled.", (double)tally->n_cache_hits);
    put_alone(page, "counter", "compile_cache_misses_total", "Jobs and parts that waited for a compiler.",
              (double)tally->n_cache_misses);
}

static void put_nodes(Page *page, const GPtrArray *nodes)
{
    begin(page, "gauge", "node_up", "Whether the node is up, draining or not.");
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        put(page, node->state == QN_NODE_UP, "node", node->name, NULL);
    }
    begin(page, "counter", "node_restarts_total", "Times that the node has come up again.");
    for (guint i = 0; i < nodes->len; i++) {
        const QnNode *node = nodes->pdata[i];
        put(page, MAX(node->n_starts, 1) - 1, "node", node->name, NULL);
    }
}

static double busy_s(const QnCatalog *catalog G_GNUC_UNUSED, const QnNodeDevice *device)
{
    return qn_tally_busy_s(device->inventory.id);
}

static double memory_bytes(const QnCatalog *catalog G_GNUC_UNUSED, const QnNodeDevice *device)
{
    return (double)device->inventory.targets->info.memory_bytes;
}

static double used_bytes(const QnCatalog *catalog, const QnNodeDevice *device)
{
    return (double)qn_device_used_bytes(catalog, device);
}

static void put_devices(Page *page, const QnCatalog *catalog, const GPtrArray *nodes)
{
    static const struct {
        const char *type, *name, *help;
        double (*measure)(const QnCatalog *catalog, const QnNodeDevice *device);
    } families[] = {
        {"counter", "device_busy_seconds_total", "Time with a job on the device, up to now.", busy_s},
        {"gauge", "device_memory_bytes", "The device's memory for arrays.", memory_bytes},
        {"gauge", "device_memory_used_bytes", "What the device's blocks and its running job take.",
         used_bytes},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(families); row++) {
        begin(page, families[row].type, families[row].name, families[row].help);
        for (guint i = 0; i < nodes->len; i++) {
            const QnNode *node = nodes->pdata[i];
            for (const QnNodeDevice *device = node->devices; device < node->devices + node->n_devices;
                 device++)
                put(page, families[row].measure(catalog, device), "device", device->inventory.id, NULL);
        }
    }
}

static void put_replies(Page *page)
{
    begin(page, "counter", "http_requests_total",
          "Requests answered. Those that matched no route have none.");
    for (guint i = 0; replies && i < replies->len; i++) {
        const Replies *known = &g_array_index(replies, Replies, i);
        g_autofree char *status = g_strdup_printf("%u", known->status);
        put(page, (double)known->count, "method", known->route ? known->route->method : "", "route",
            known->route ? known->route->pattern : "", "status", status, NULL);
    }
}

typedef struct {
    QnRequest *request;
    const char *data_folder, *files_folder;
    uint64_t database_bytes, files_bytes, free_bytes;
} Scrape;

static uint64_t sum_files(const char *folder, const char *prefix)
{
    uint64_t sum_bytes = 0;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        GStatBuf status;
        if (g_str_has_prefix(name, prefix) && g_stat(path, &status) == 0)
            sum_bytes += (uint64_t)status.st_size;
    }
    return sum_bytes;
}

static void measure_disk(void *data)
{
    Scrape *scrape = data;
    struct statvfs disk = {0};
    statvfs(scrape->data_folder, &disk);
    scrape->free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    scrape->database_bytes = sum_files(scrape->data_folder, "quern.db");
    scrape->files_bytes = sum_files(scrape->files_folder, "");
}

static void put_disk(Page *page, const Scrape *scrape, const QnCatalog *catalog)
{
    begin(page, "gauge", "stored_bytes", "The size of the data folder's database, and of its large arrays.");
    put(page, (double)scrape->database_bytes, "kind", "database", NULL);
    put(page, (double)scrape->files_bytes, "kind", "files", NULL);
    put_alone(page, "gauge", "disk_free_bytes", "Room left on the data folder's disk.",
              (double)scrape->free_bytes);
    g_autoptr(GPtrArray) datasets = qn_catalog_list(catalog, QN_VERSION_DATASET);
    uint64_t sum_bytes = 0;
    for (guint i = 0; i < datasets->len; i++)
        sum_bytes += qn_array_size_bytes(&((const QnVersion *)datasets->pdata[i])->array);
    put_alone(page, "gauge", "datasets", "Datasets stored.", datasets->len);
    put_alone(page, "gauge", "dataset_bytes", "The size of the datasets' current versions.",
              (double)sum_bytes);
}

static void reply(void *data)
{
    const Scrape *scrape = data;
    const QnServices *services = &scrape->request->http->services;
    Page page = {g_string_new(NULL), NULL};
    begin(&page, "gauge", "build_info", "Always 1.");
    put(&page, 1, "version", QN_VERSION, NULL);
    put_queue(&page, services->jobs);
    put_tally(&page, qn_tally());
    put_nodes(&page, qn_cluster_nodes(services->cluster));
    put_devices(&page, services->catalog, qn_cluster_nodes(services->cluster));
    put_disk(&page, scrape, services->catalog);
    put_replies(&page);
    size_t size = page.out->len;
    qn_reply(
        scrape->request, MHD_HTTP_OK,
        MHD_create_response_from_buffer_with_free_callback(size, g_string_free(page.out, FALSE), g_free));
    qn_reply_header(scrape->request, MHD_HTTP_HEADER_CONTENT_TYPE,
                    "text/plain; version=0.0.4; charset=utf-8");
}

void qn_handle_metrics(QnRequest *request)
{
    const QnServices *services = &request->http->services;
    Scrape scrape = {request, qn_jobs_resolver(services->jobs)->config->data_folder,
                     .files_folder = qn_files_folder(qn_store_files(services->store))};
    qn_background_run(request->http->background, measure_disk, reply,
                      qn_arena_copy(request->arena, &scrape, sizeof scrape));
}
