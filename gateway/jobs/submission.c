#include "jobs/submission.h"

#include "suggest.h"

#include <string.h>

static const QnUpload *find_text(QnUploads parts)
{
    for (uint32_t i = 0; i < parts.count; i++)
        if (g_str_equal(parts.items[i].name, QN_JOB_PART))
            return &parts.items[i];
    return NULL;
}

static json_t *load_text(const QnUpload *part, GError **error)
{
    size_t size = part->content.size_bytes;
    g_autofree char *text = g_malloc(size);
    return qn_extent_read(&part->content, 0, text, size, error) ? qn_json_load((QnBytes){text, size}, error)
                                                                : NULL;
}

/* So that queued jobs hold no descriptors. */
static void close_files(QnUploads parts)
{
    for (uint32_t i = 0; i < parts.count; i++)
        if (parts.items[i].content.blob)
            qn_blob_close(parts.items[i].content.blob);
}

static size_t count_jobs(const QnSubmission *submission)
{
    return submission->is_array ? json_array_size(submission->json) : 1;
}

static const json_t *job_at(const QnSubmission *submission, size_t index)
{
    return submission->is_array ? json_array_get(submission->json, index) : submission->json;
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

/* A record's first input is its text. */
static bool add_record(QnSubmission *submission, const json_t *json, GError **error)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    QnUploads parts = submission->parts, inputs = {1, qn_arena_array(arena, QnUpload, parts.count)};
    if (!keep_text(submission, json, arena, inputs.items, error))
        return false;
    for (const QnUpload *part = parts.items; part < parts.items + parts.count; part++)
        if (!g_str_equal(part->name, QN_JOB_PART) && qn_job_takes_upload(json, part))
            inputs.items[inputs.count++] = copy_upload(part, arena);
    QnReferences references = qn_job_list_references(json, arena);
    g_ptr_array_add(submission->records, qn_record_new(g_steal_pointer(&arena), inputs, references));
    return true;
}

/* Before the jobs are parsed: a misspelt part is the cause of the error that parsing would give. */
static bool check_part_is_declared(const QnSubmission *submission, const QnUpload *part, GError **error)
{
    if (g_str_equal(part->name, QN_JOB_PART))
        return true;
    const json_t *job = NULL;
    for (size_t i = 0; i < count_jobs(submission); i++)
        if (qn_job_takes_upload(job = job_at(submission, i), part))
            return true;
    if (qn_upload_is_program_file(part))
        return qn_fail(
            error, QN_INVALID_JOB,
            "the part \"%s\" is a program file, as its name holds a dot, and the job has no \"program\"",
            part->name);
    json_t *buffers = json_object_get(job, "buffers"), *value;
    g_autofree const char **known = g_new0(const char *, json_object_size(buffers) + 1);
    const char **next = known, *key;
    json_object_foreach (buffers, key, value)
        *next++ = key;
    g_autofree char *hint = qn_suggest(part->name, known);
    return qn_fail(error, QN_INVALID_JOB,
                   "the part \"%s\" names no buffer that is declared, if only as {}; %s", part->name, hint) ||
           (!submission->is_array && qn_fail_at(error, "/buffers"));
}

bool qn_submission_open(QnSubmission *submission, QnUploads parts, const QnFiles *files, GError **error)
{
    *submission = (QnSubmission){.records = g_ptr_array_new_with_free_func((GDestroyNotify)qn_record_unref),
                                 .parts = parts,
                                 .files = files};
    const QnUpload *text = find_text(parts);
    if (!text)
        return qn_fail(error, QN_BAD_REQUEST,
                       "a multipart request needs the part \"job\", as in -F job=@job.json");
    if (!(submission->json = load_text(text, error)))
        return false;
    submission->is_array = json_is_array(submission->json);
    if (count_jobs(submission) > QN_MAX_UNFINISHED_JOBS)
        return qn_fail(error, QN_TOO_LARGE, "an array may have %d jobs at most", QN_MAX_UNFINISHED_JOBS);
    bool ok = true;
    for (uint32_t i = 0; ok && i < parts.count; i++)
        ok = check_part_is_declared(submission, &parts.items[i], error);
    for (size_t i = 0; ok && i < count_jobs(submission); i++)
        ok = add_record(submission, job_at(submission, i), error);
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
    g_autofree guchar *chunk = g_malloc(QN_INLINE_BYTES);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    qsort(sorted, parts.count, sizeof *sorted, compare_names);
    for (const QnUpload *part = sorted; part < sorted + parts.count; part++) {
        g_checksum_update(checksum, (const guchar *)part->name, (gssize)strlen(part->name) + 1);
        g_checksum_update(checksum, (const guchar *)&part->content.size_bytes,
                          sizeof part->content.size_bytes);
        for (uint64_t at = 0, size; (size = MIN(QN_INLINE_BYTES, part->content.size_bytes - at));
             at += size) {
            if (!qn_extent_read(&part->content, at, chunk, size, error))
                return false;
            g_checksum_update(checksum, chunk, (gssize)size);
        }
    }
    g_checksum_get_digest(checksum, digest->bytes, &(gsize){sizeof digest->bytes});
    return true;
}

static const QnJob *parse(const json_t *json, const QnRecord *record, const QnFiles *files, QnArena *arena,
                          GError **error)
{
    QnMaterials materials = {
        {record->inputs.count - 1, record->inputs.items + 1}, record->references, qn_files_folder(files)};
    return qn_job_parse(json, &materials, arena, error);
}

bool qn_submission_check(QnSubmission *submission, GError **error)
{
    bool ok = true;
    for (guint i = 0; ok && i < submission->records->len; i++) {
        QnRecord *record = submission->records->pdata[i];
        const QnJob *job = parse(job_at(submission, i), record, submission->files, record->arena, error);
        if (job)
            qn_record_set_job(record, job);
        ok = job || (submission->is_array && qn_fail_at(error, "/%u", i));
    }
    g_clear_pointer(&submission->json, json_decref);
    close_files(submission->parts);
    for (const QnUpload *part = submission->parts.items;
         ok && part < submission->parts.items + submission->parts.count; part++)
        ok = !part->content.blob || qn_files_sync(submission->files, part->content.blob, error);
    return ok;
}

void qn_submission_clear(QnSubmission *submission)
{
    g_clear_pointer(&submission->records, g_ptr_array_unref);
    g_clear_pointer(&submission->json, json_decref);
}

const QnJob *qn_submission_reparse(const QnRecord *record, const QnFiles *files, QnArena *arena,
                                   GError **error)
{
    g_autoptr(json_t) json = load_text(record->inputs.items, error);
    const QnJob *job = json ? parse(json, record, files, arena, error) : NULL;
    close_files(record->inputs);
    return job;
}
