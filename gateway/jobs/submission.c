#include "jobs/submission.h"

#include "array/checksum.h"
#include "jobs/allowance.h"
#include "jobs/outlook.h"
#include "suggest.h"

#include <malloc.h>
#include <string.h>

enum {
    MAX_JOBS = 100000,
    RECORD_BYTES = 2048, /* what a job takes beside its arena */
    LARGE_JSON_BYTES = 1 << 20,
};

static const QnUpload *find_text(QnUploads parts)
{
    for (uint32_t i = 0; i < parts.count; i++)
        if (g_str_equal(parts.items[i].name, QN_JOB_PART))
            return &parts.items[i];
    return NULL;
}

static QnUpload copy_upload(const QnUpload *upload, QnArena *arena)
{
    return (QnUpload){qn_arena_text(arena, upload->name), qn_extent_hold(upload->content, arena)};
}

/* A job of an array is stored with text of its own, so that each can be parsed again alone. */
static bool keep_text(const QnSubmission *submission, const json_t *json, QnArena *arena, QnUpload *kept,
                      GError **error)
{
    if (!submission->is_array) {
        *kept = copy_upload(find_text(submission->parts), arena);
        return true;
    }
    g_autofree char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    g_auto(QnSpool) spool = {.folder = qn_files_folder(submission->files)};
    if (!qn_spool_append(&spool, text, strlen(text), error))
        return false;
    *kept = (QnUpload){QN_JOB_PART, qn_spool_finish(&spool, arena)};
    return !kept->content.blob || qn_files_sync(submission->files, kept->content.blob, error);
}

static bool add_record(QnSubmission *submission, const json_t *json, GError **error)
{
    QnRecord *record = qn_record_new();
    g_ptr_array_add(submission->records, record);
    record->recipe.inputs = (QnUploads){1, qn_arena_array(record->arena, QnUpload, 1)};
    return keep_text(submission, json, record->arena, record->recipe.inputs.items, error);
}

/* Before the jobs are parsed: a misspelt part is the cause of the error that parsing would give. */
static bool check_part_is_declared(const QnSubmission *submission, const QnUpload *part, GError **error)
{
    if (g_str_equal(part->name, QN_JOB_PART))
        return true;
    const json_t *job = NULL;
    for (guint i = 0; i < submission->records->len; i++) {
        job = json_array_get(submission->jobs, i);
        if (qn_job_takes_upload(job, part, submission->is_array))
            return true;
    }
    if (qn_upload_is_program_file(part))
        return qn_fail(error, QN_INVALID_JOB,
                       "the part \"%s\" is a program file, as its name holds a dot, and the job has no "
                       "\"program\" or \"host_program\" of its own",
                       part->name);
    json_t *buffers = json_object_get(job, "buffers"), *value;
    g_autofree const char **known = g_new0(const char *, json_object_size(buffers) + 1);
    const char **next = known, *key;
    json_object_foreach (buffers, key, value)
        *next++ = key;
    g_autofree char *hint = qn_suggest(part->name, known);
    return qn_fail(error, QN_INVALID_JOB,
                   "the part \"%s\" names no buffer that is declared, if only as {}, and open to it; %s",
                   part->name, hint) ||
           (!submission->is_array && qn_fail_at(error, "/buffers"));
}

bool qn_submission_open(QnSubmission *submission, QnUploads parts, const QnFiles *files, GError **error)
{
    submission->records = g_ptr_array_new_with_free_func((GDestroyNotify)qn_record_unref);
    submission->parts = parts;
    submission->files = files;
    for (const QnUpload *part = parts.items; part < parts.items + parts.count; part++)
        submission->memory_bytes += strlen(part->name) + (part->content.blob ? 0 : part->content.size_bytes);
    const QnUpload *text = find_text(parts);
    if (!text)
        return qn_fail(error, QN_BAD_REQUEST,
                       "a multipart request needs the part \"job\", as in -F job=@job.json");
    json_t *json = qn_recipe_load(text, error);
    if (!json)
        return false;
    submission->is_array = json_is_array(json) && !submission->is_function;
    submission->jobs = submission->is_array ? json : json_pack("[o]", json);
    if (json_array_size(submission->jobs) > MAX_JOBS)
        return qn_fail(error, QN_TOO_LARGE, "an array may have %d jobs at most", MAX_JOBS);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(submission->jobs); i++)
        ok = add_record(submission, json_array_get(submission->jobs, i), error);
    return ok;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const QnUpload *)a)->name, ((const QnUpload *)b)->name);
}

/* Neither the order of the parts nor their boundary counts, as a client that retries may change both. */
bool qn_submission_digest(QnSubmission *submission, GError **error)
{
    QnUploads parts = submission->parts;
    QnDigest *digest = &submission->digest;
    g_autofree QnUpload *sorted = g_memdup2(parts.items, parts.count * sizeof *sorted);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    qsort(sorted, parts.count, sizeof *sorted, compare_names);
    for (const QnUpload *part = sorted; part < sorted + parts.count; part++) {
        g_checksum_update(checksum, (const guchar *)part->name, (gssize)strlen(part->name) + 1);
        g_checksum_update(checksum, (const guchar *)&part->content.size_bytes,
                          sizeof part->content.size_bytes);
        uint64_t sum;
        if (!qn_extent_checksum(&part->content, &sum, error))
            return false;
        qn_extent_close(&part->content);
        g_checksum_update(checksum, (const guchar *)&sum, sizeof sum);
    }
    g_checksum_get_digest(checksum, digest->bytes, &(gsize){sizeof digest->bytes});
    return true;
}

bool qn_submission_charge(QnSubmission *submission, guint index, size_t before_bytes, GError **error)
{
    const QnRecord *record = submission->records->pdata[index];
    size_t size_bytes = qn_arena_size_bytes(record->arena) - before_bytes;
    /* One that waits for its inputs is parsed a second time when it has them. */
    size_bytes += !before_bytes ? RECORD_BYTES : qn_recipe_is_bound(&record->recipe) ? 0 : size_bytes;
    return qn_allowance_take(submission->limits, record->arena, size_bytes, &submission->memory_bytes, error);
}

static bool check_job(QnSubmission *submission, guint index, QnOutlook *outlook, GError **error)
{
    QnRecord *record = submission->records->pdata[index];
    size_t before_bytes = qn_arena_size_bytes(record->arena);
    const QnJob *job = qn_outlook_apply(outlook, &record->recipe, error)
                           ? qn_recipe_parse(&record->recipe, json_array_get(submission->jobs, index),
                                             submission->is_function, submission->files, record->arena, error)
                           : NULL;
    if (!job)
        return qn_submission_blame(submission, index, error);
    qn_record_set_job(record, job);
    qn_outlook_add(outlook, job);
    return qn_submission_charge(submission, index, before_bytes, error);
}

/* A large tree is millions of small blocks, which would otherwise stay with the thread that parsed it. */
static void free_json(QnSubmission *submission)
{
    bool is_large = submission->jobs && find_text(submission->parts)->content.size_bytes >= LARGE_JSON_BYTES;
    g_clear_pointer(&submission->jobs, json_decref);
    if (is_large)
        malloc_trim(0);
}

bool qn_submission_check(QnSubmission *submission, GError **error)
{
    const QnUpload *parts = submission->parts.items, *end = parts + submission->parts.count;
    g_auto(QnOutlook) outlook = {.is_needed = submission->is_array};
    bool ok = true;
    for (const QnUpload *part = parts; ok && part < end; part++)
        ok = check_part_is_declared(submission, part, error);
    for (guint i = 0; ok && i < submission->records->len; i++)
        ok = check_job(submission, i, &outlook, error);
    free_json(submission);
    for (const QnUpload *part = parts; ok && part < end; part++)
        ok = !part->content.blob || qn_files_sync(submission->files, part->content.blob, error);
    return ok;
}

void qn_submission_clear(QnSubmission *submission)
{
    g_clear_pointer(&submission->records, g_ptr_array_unref);
    free_json(submission);
}
