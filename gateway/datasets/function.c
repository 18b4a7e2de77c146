#include "datasets/function.h"

#include "array/checksum.h"

#include <string.h>

static json_t *encode_part(const QnUpload *part, GError **error)
{
    size_t size = part->content.size_bytes;
    if (size > QN_INLINE_BYTES && !qn_upload_is_program_file(part)) {
        qn_fail(error, QN_TOO_LARGE,
                "a function's own buffer may have %d bytes at most; store \"%s\" as a dataset, which stays "
                "resident",
                QN_INLINE_BYTES, part->name);
        return NULL;
    }
    g_autofree guchar *bytes = g_malloc(size);
    g_autofree char *text =
        qn_extent_read_all(&part->content, bytes, error) ? g_base64_encode(bytes, size) : NULL;
    return text ? json_string_nocheck(text) : NULL;
}

bool qn_function_pack(const json_t *json, QnUploads parts, const QnFiles *files, QnArena *arena,
                      QnArray *packed, GError **error)
{
    g_autoptr(json_t) whole = json_pack("{sO s{}}", "job", json, "parts");
    for (const QnUpload *part = parts.items; part < parts.items + parts.count; part++)
        if (json_object_set_new(json_object_get(whole, "parts"), part->name, encode_part(part, error)) != 0)
            return false;
    g_autofree char *text = json_dumps(whole, JSON_COMPACT);
    g_auto(QnSpool) spool = {.folder = qn_files_folder(files)};
    if (!qn_spool_append(&spool, text, strlen(text), error))
        return false;
    *packed = (QnArray){QN_UINT8, {1, {strlen(text)}}, qn_spool_finish(&spool, arena)};
    return !packed->bytes.blob || qn_files_sync(files, packed->bytes.blob, error);
}

static json_t *load(QnVersion *version, GError **error)
{
    g_autoptr(QnArena) arena = qn_arena_new();
    QnArray packed;
    if (!qn_version_read(version, arena, &packed, error))
        return NULL;
    QnExtent text = {.size_bytes = packed.bytes.size_bytes};
    g_autofree char *bytes = g_malloc(text.size_bytes);
    text.data = bytes;
    uint64_t checksum;
    if (qn_extent_read(&packed.bytes, 0, bytes, text.size_bytes, NULL) &&
        qn_extent_checksum(&text, &checksum, NULL) && checksum == version->checksum)
        return qn_json_load((QnBytes){bytes, text.size_bytes}, error);
    qn_version_fail_damaged(version, error);
    return NULL;
}

const QnFunction *qn_function_of(QnVersion *version, const QnFiles *files, GError **error)
{
    if (version->function)
        return version->function;
    g_autoptr(json_t) whole = load(version, error);
    if (!whole)
        return NULL;
    g_autoptr(QnArena) arena = qn_arena_new();
    QnFunction *function = qn_arena_array(arena, QnFunction, 1);
    function->json =
        qn_arena_own(arena, json_incref(json_object_get(whole, "job")), (GDestroyNotify)json_decref);
    json_t *parts = json_object_get(whole, "parts"), *text;
    function->parts.items = qn_arena_array(arena, QnUpload, json_object_size(parts));
    const char *name;
    json_object_foreach (parts, name, text) {
        QnUpload *part = &function->parts.items[function->parts.count++];
        part->name = qn_arena_text(arena, name);
        guchar *bytes = g_base64_decode(json_string_value(text), &part->content.size_bytes);
        part->content.data = qn_arena_own(arena, bytes, g_free);
    }
    QnMaterials materials = {function->parts, qn_job_list_references(function->json, arena),
                             qn_files_folder(files), .is_function = true};
    if (!(function->job = qn_job_parse(function->json, &materials, arena, error)))
        return NULL;
    version->arena = g_steal_pointer(&arena);
    return version->function = function;
}
