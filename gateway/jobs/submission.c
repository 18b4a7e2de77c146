#include "jobs/submission.h"

#include "suggest.h"

#include <string.h>

/* A request: its JSON, and its other parts. */
typedef struct {
    QnArena *arena;
    const QnUpload *text;
    json_t *json;
    QnUploads uploads;
    const QnFiles *files;
} Request;

static void request_clear(Request *request)
{
    for (uint32_t i = 0; i < request->uploads.count; i++)
        if (request->uploads.items[i].content.blob)
            qn_blob_close(request->uploads.items[i].content.blob);
    if (request->text && request->text->content.blob)
        qn_blob_close(request->text->content.blob);
    json_decref(request->json);
    qn_arena_free(request->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool request_open(Request *request, QnUploads parts, const QnFiles *files, GError **error)
{
    *request = (Request){.arena = qn_arena_new(), .files = files};
    request->uploads.items = qn_arena_array(request->arena, QnUpload, parts.count);
    for (uint32_t i = 0; i < parts.count; i++) {
        if (g_str_equal(parts.items[i].name, QN_JOB_PART))
            request->text = &parts.items[i];
        else
            request->uploads.items[request->uploads.count++] = parts.items[i];
    }
    if (!request->text)
        return qn_fail(error, QN_BAD_REQUEST,
                       "a multipart request needs the part \"job\", as in -F job=@job.json");
    size_t size = request->text->content.size_bytes;
    g_autofree char *text = g_malloc(size);
    return qn_extent_read(&request->text->content, 0, text, size, error) &&
           (request->json = qn_json_load((QnBytes){text, size}, error));
}

static QnUpload copy_upload(const QnUpload *upload, QnArena *arena)
{
    return (QnUpload){qn_arena_text(arena, upload->name), qn_extent_hold(upload->content, arena)};
}

/* A job of an array is stored with text of its own, so that each can be parsed again alone. */
static bool keep_text(const Request *request, const json_t *json, QnArena *arena, QnUpload *kept,
                      GError **error)
{
    if (json == request->json) {
        *kept = copy_upload(request->text, arena);
        return true;
    }
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    g_auto(QnSpool) spool = {.folder = qn_files_folder(request->files)};
    if (!qn_spool_append(&spool, text, strlen(text), error))
        return false;
    *kept = (QnUpload){QN_JOB_PART, qn_spool_finish(&spool, arena)};
    return !kept->content.blob || qn_files_sync(request->files, kept->content.blob, error);
}

static QnRecord *read_job(const Request *request, const json_t *json, GError **error)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    const QnJob *job = qn_job_parse(json, &request->uploads, qn_files_folder(request->files), arena, error);
    QnUploads inputs = {1, qn_arena_array(arena, QnUpload, request->uploads.count + 1)};
    if (!job || !keep_text(request, json, arena, inputs.items, error))
        return NULL;
    for (uint32_t i = 0; i < request->uploads.count; i++)
        if (qn_job_uses_upload(job, &request->uploads.items[i]))
            inputs.items[inputs.count++] = copy_upload(&request->uploads.items[i], arena);
    return qn_record_new(g_steal_pointer(&arena), job, inputs);
}

static bool read_jobs(const Request *request, QnSubmission *submission, GError **error)
{
    submission->is_array = json_is_array(request->json);
    size_t count = submission->is_array ? json_array_size(request->json) : 1;
    if (count > QN_MAX_UNFINISHED_JOBS)
        return qn_fail(error, QN_TOO_LARGE, "an array may have %d jobs at most", QN_MAX_UNFINISHED_JOBS);
    for (size_t i = 0; i < count; i++) {
        QnRecord *record =
            read_job(request, submission->is_array ? json_array_get(request->json, i) : request->json, error);
        if (!record)
            return submission->is_array && qn_fail_at(error, "/%zu", i);
        g_ptr_array_add(submission->records, record);
    }
    return true;
}

/* From the JSON, not the parsed jobs: a misspelt part is the cause of the error that parsing would give. */
static bool check_upload_is_declared(const Request *request, const QnUpload *upload, GError **error)
{
    bool is_file = qn_upload_is_program_file(upload), is_array = json_is_array(request->json);
    const json_t *job = NULL;
    for (size_t i = 0; i < (is_array ? json_array_size(request->json) : 1); i++) {
        job = is_array ? json_array_get(request->json, i) : request->json;
        if (json_is_object(is_file ? json_object_get(job, "program")
                                   : json_object_get(json_object_get(job, "buffers"), upload->name)))
            return true;
    }
    if (is_file)
        return qn_fail(
            error, QN_INVALID_JOB,
            "the part \"%s\" is a program file, as its name holds a dot, and the job has no \"program\"",
            upload->name);
    json_t *buffers = json_object_get(job, "buffers"), *value;
    const char **known = qn_arena_array(request->arena, const char *, json_object_size(buffers) + 1),
               **next = known, *key;
    json_object_foreach (buffers, key, value)
        *next++ = key;
    g_autofree char *hint = qn_suggest(upload->name, known);
    return qn_fail(error, QN_INVALID_JOB,
                   "the part \"%s\" names no buffer that is declared, if only as {}; %s", upload->name,
                   hint) ||
           (!is_array && qn_fail_at(error, "/buffers"));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const QnUpload *)a)->name, ((const QnUpload *)b)->name);
}

/* Neither the order of the parts nor their boundary counts, as a client that retries may change both. */
static bool digest_parts(QnUploads parts, QnDigest *digest, GError **error)
{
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

bool qn_submission_read(QnUploads parts, const QnFiles *files, bool wants_digest, QnSubmission *submission,
                        GError **error)
{
    *submission = (QnSubmission){.records = g_ptr_array_new_with_free_func((GDestroyNotify)qn_record_unref)};
    g_auto(Request) request = {0};
    bool ok = request_open(&request, parts, files, error);
    for (uint32_t i = 0; ok && i < request.uploads.count; i++)
        ok = check_upload_is_declared(&request, &request.uploads.items[i], error);
    ok = ok && read_jobs(&request, submission, error) &&
         (!wants_digest || digest_parts(parts, &submission->digest, error));
    for (uint32_t i = 0; ok && i < parts.count; i++)
        ok = !parts.items[i].content.blob || qn_files_sync(files, parts.items[i].content.blob, error);
    return ok;
}

void qn_submission_clear(QnSubmission *submission)
{
    g_clear_pointer(&submission->records, g_ptr_array_unref);
}

QnRecord *qn_submission_reread(QnUploads inputs, const QnFiles *files, GError **error)
{
    g_auto(Request) request = {0};
    return request_open(&request, inputs, files, error) ? read_job(&request, request.json, error) : NULL;
}
