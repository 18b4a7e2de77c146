#include "commands/run.h"

#include "download.h"
#include "interrupt.h"
#include "job_file.h"
#include "monitor.h"
#include "problem.h"
#include "report.h"

#include <inttypes.h>

typedef struct {
    QnService *service;
    const QnArguments *arguments;
    const char *id;
    const char *folder; /* for the outputs, or NULL to leave them at the gateway */
    bool owns_job;      /* an interrupt cancels it, and --json prints it, not its events */
    QnMonitor *monitor;
    json_t *snapshots; /* the latest attempt's, by the name to save each under */
} Watch;

static void note_snapshot(Watch *watch, const QnEvent *event)
{
    const json_t *data = event->data->json;
    if (g_str_equal(event->type, "state") && g_str_equal(qn_member_text(data, "state"), "running")) {
        json_object_clear(watch->snapshots);
    } else if (g_str_equal(event->type, "output")) {
        g_autofree char *name =
            g_strdup_printf("%s-%04.0f", qn_member_text(data, "name"), qn_member_number(data, "index"));
        json_object_set_new(watch->snapshots, name, json_pack("{s:s}", "url", qn_member_text(data, "url")));
    }
}

static void print_event(const QnEvent *event)
{
    json_auto_t *type = json_string(event->type);
    g_autofree char *quoted = type ? json_dumps(type, JSON_ENCODE_ANY) : g_strdup("null");
    printf("{\"id\":%" PRIu64 ",\"event\":%s,\"data\":%s}\n", event->id, quoted, event->data->text);
    fflush(stdout);
}

static void on_event(const QnEvent *event, void *context)
{
    Watch *watch = context;
    if (watch->arguments->snapshots)
        note_snapshot(watch, event);
    if (watch->arguments->json && !watch->owns_job)
        print_event(event);
    else
        qn_monitor_show(watch->monitor, event);
}

static void on_outage(const char *reason, void *context)
{
    qn_monitor_say(((Watch *)context)->monitor, "%s; reconnecting", reason);
}

/* Returns the job as it ended, or as the gateway left it on being told to cancel. */
static QnDocument *follow(Watch *watch, GError **error)
{
    g_autoptr(QnMonitor) monitor = qn_monitor_new(watch->id, watch->arguments->json ? stderr : stdout);
    watch->monitor = monitor;
    QnDocument *job =
        qn_events_follow(watch->service, watch->id, &(QnListener){on_event, on_outage, watch}, error);
    if (!job && watch->owns_job && qn_interrupted()) {
        g_clear_error(error);
        qn_monitor_say(monitor, "cancelling job %s", watch->id);
        job = qn_service_cancel(watch->service, watch->id, error);
    }
    if (job) {
        g_autofree char *ending = qn_report_ending(job->json);
        qn_monitor_say(monitor, "%s", ending);
    } else if (qn_problem_status(*error) == QN_EXIT_TROUBLE) {
        qn_monitor_say(monitor, "the job may go on; `quern watch %s` follows it again", watch->id);
    }
    return job;
}

static bool save_arrays(const Watch *watch, json_t *arrays, GError **error)
{
    for (void *each = json_object_iter(arrays); each; each = json_object_iter_next(arrays, each)) {
        g_autofree char *path = qn_download_path(watch->folder, json_object_iter_key(each));
        if (!qn_download(watch->service, qn_member_text(json_object_iter_value(each), "url"), path, error))
            return false;
    }
    return true;
}

static bool check_succeeded(const json_t *job, GError **error)
{
    if (g_str_equal(qn_member_text(job, "state"), "succeeded"))
        return true;
    json_t *problem = json_object_get(job, "error");
    json_auto_t *cancelled = json_pack("{s:s, s:s}", "code", "cancelled", "detail", "the job did not finish");
    return qn_fail_with_problem(error, QN_EXIT_JOB_FAILED, json_is_object(problem) ? problem : cancelled);
}

static bool watch_to_end(Watch *watch, GError **error)
{
    json_auto_t *snapshots = json_object();
    watch->snapshots = snapshots;
    g_autoptr(QnDocument) job = follow(watch, error);
    if (!job)
        return false;
    /* Whatever the end state: some failures leave outputs, and snapshots show how it came to one. */
    const char *folder = qn_interrupted() ? NULL : watch->folder;
    if (folder && (!save_arrays(watch, json_object_get(job->json, "outputs"), error) ||
                   !save_arrays(watch, snapshots, error))) {
        fprintf(stderr, "quern: not all is saved; `quern watch %s -o DIR` tries again\n", watch->id);
        return false;
    }
    if (!watch->arguments->json)
        qn_report_outputs(job->json, folder);
    else if (watch->owns_job)
        qn_document_print(job);
    return check_succeeded(job->json, error);
}

bool qn_command_run(QnService *service, const QnArguments *arguments, GError **error)
{
    g_autoptr(QnJobFile) file = qn_job_file_load(arguments->operand, arguments, error);
    if (!file)
        return false;
    /* A bad folder is better found before the job has run for an hour. */
    const char *folder = arguments->folder ? arguments->folder : ".";
    bool will_save = arguments->snapshots || json_object_get(file->json, "function") ||
                     json_array_size(json_object_get(file->json, "outputs")) > 0;
    if (will_save && !qn_download_prepare(folder, error))
        return false;
    qn_interrupt_defer();
    g_autoptr(QnDocument) job =
        qn_service_send_job(service, "POST", "/jobs", file->text->str, file->parts, error);
    if (!job)
        return false;
    const char *id = qn_member_text(job->json, "id");
    Watch watch = {.service = service, .arguments = arguments, .id = id, .folder = folder, .owns_job = true};
    return watch_to_end(&watch, error);
}

bool qn_command_submit(QnService *service, const QnArguments *arguments, GError **error)
{
    g_autoptr(QnJobFile) file = qn_job_file_load(arguments->operand, arguments, error);
    g_autoptr(QnDocument) job =
        file ? qn_service_send_job(service, "POST", "/jobs", file->text->str, file->parts, error) : NULL;
    if (!job)
        return false;
    puts(arguments->json ? job->text : qn_member_text(job->json, "id"));
    return true;
}

bool qn_command_watch(QnService *service, const QnArguments *arguments, GError **error)
{
    /* Asking first tells a wrong URL at once from an outage, which is waited out. */
    g_autofree char *route = qn_route("/jobs/", arguments->operand, "");
    g_autoptr(QnDocument) job = qn_service_ask(service, route, error);
    const char *folder = arguments->folder ? arguments->folder : arguments->snapshots ? "." : NULL;
    if (!job || (folder && !qn_download_prepare(folder, error)))
        return false;
    qn_interrupt_defer();
    Watch watch = {.service = service, .arguments = arguments, .id = arguments->operand, .folder = folder};
    return watch_to_end(&watch, error);
}
