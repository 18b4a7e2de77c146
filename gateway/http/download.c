#include "http/download.h"

#include "array/array_json.h"
#include "array/checksum.h"
#include "array/npy.h"
#include "http/range.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { BLOCK_BYTES = 512 * 1024, ELEMENTS_AT_ONCE = 2048 };

typedef struct {
    QnArray array;
    GString *text;          /* what precedes the array's bytes; or JSON that is waiting to be sent */
    uint64_t skipped_bytes; /* of the text and the bytes together */
    uint64_t n_formatted;
    QnVersion *version;
    QnChecksum *checksum; /* of a version's first bytes */
    uint64_t checked_bytes;
} Download;

struct QnFormat {
    const char *extension;
    bool (*reply)(QnRequest *request, Download *download, GError **error);
};

static bool read_array(Download *download, uint64_t offset, void *to, size_t size, GError **error)
{
    const QnExtent *bytes = &download->array.bytes;
    if (!qn_extent_read(bytes, offset, to, size, error))
        return false;
    if (!download->version || offset != download->checked_bytes)
        return true;
    qn_checksum_add(download->checksum, (QnBytes){to, size});
    download->checked_bytes += size;
    return download->checked_bytes < bytes->size_bytes ||
           qn_checksum_value(download->checksum) == download->version->checksum ||
           qn_version_fail_damaged(download->version, error);
}

static ssize_t read_bytes(void *context, uint64_t position, char *out, size_t room)
{
    Download *download = context;
    uint64_t at = download->skipped_bytes + position, header_bytes = download->text->len;
    size_t size = MIN(room, header_bytes + download->array.bytes.size_bytes - at);
    size_t from_header = at < header_bytes ? MIN(size, header_bytes - at) : 0;
    memcpy(out, download->text->str + MIN(at, header_bytes), from_header);
    return size == from_header || read_array(download, at + from_header - header_bytes, out + from_header,
                                             size - from_header, NULL)
               ? (ssize_t)size
               : MHD_CONTENT_READER_END_WITH_ERROR;
}

static bool reply_bin(QnRequest *request, Download *download, GError **error G_GNUC_UNUSED)
{
    uint64_t total = download->text->len + download->array.bytes.size_bytes, first = 0, end = total;
    bool is_partial = qn_range_read(qn_request_header(request, MHD_HTTP_HEADER_RANGE), &first, &end);
    if (is_partial && first >= end) {
        g_autoptr(GError) refusal =
            g_error_new(QN_ERROR, QN_BAD_RANGE, "the range lies outside the file's %" PRIu64 " bytes", total);
        qn_reply_error(request, refusal);
        qn_reply_header(request, MHD_HTTP_HEADER_CONTENT_RANGE,
                        qn_arena_printf(request->arena, "bytes */%" PRIu64, total));
        return true;
    }
    download->skipped_bytes = first;
    qn_reply(request, is_partial ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_OK,
             MHD_create_response_from_callback(end - first, CLAMP(end - first, 1, BLOCK_BYTES), read_bytes,
                                               download, NULL));
    qn_reply_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, "application/octet-stream");
    qn_reply_header(request, MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes");
    if (is_partial)
        qn_reply_header(
            request, MHD_HTTP_HEADER_CONTENT_RANGE,
            qn_arena_printf(request->arena, "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, first, end - 1, total));
    return true;
}

static bool reply_npy(QnRequest *request, Download *download, GError **error)
{
    g_autoptr(GString) header = qn_npy_header(&download->array);
    g_string_append_len(download->text, header->str, (gssize)header->len);
    return reply_bin(request, download, error);
}

static bool format_more(Download *download, GError **error)
{
    char elements[ELEMENTS_AT_ONCE * QN_MAX_ELEMENT_BYTES];
    const QnArray *array = &download->array;
    uint64_t left = qn_shape_count(&array->shape) - download->n_formatted,
             count = MIN(left, ELEMENTS_AT_ONCE);
    size_t element_bytes = qn_dtypes[array->dtype].size_bytes;
    if (!read_array(download, download->n_formatted * element_bytes, elements, count * element_bytes, error))
        return false;
    qn_array_append_json(g_string_truncate(download->text, 0), array, download->n_formatted, count, elements);
    g_string_append(download->text, count == left ? "\n" : "");
    download->n_formatted += count;
    download->skipped_bytes = 0;
    return true;
}

static ssize_t read_json(void *context, uint64_t position G_GNUC_UNUSED, char *out, size_t room)
{
    Download *download = context;
    if (download->skipped_bytes == download->text->len) {
        if (download->n_formatted == qn_shape_count(&download->array.shape))
            return MHD_CONTENT_READER_END_OF_STREAM;
        if (!format_more(download, NULL))
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    size_t size = MIN(room, download->text->len - download->skipped_bytes);
    memcpy(out, download->text->str + download->skipped_bytes, size);
    download->skipped_bytes += size;
    return (ssize_t)size;
}

static bool reply_json(QnRequest *request, Download *download, GError **error)
{
    if (!format_more(download, error))
        return false;
    qn_reply(request, MHD_HTTP_OK,
             MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, QN_INLINE_BYTES, read_json, download, NULL));
    qn_reply_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
    return true;
}

const QnFormat *qn_download_format(const char *file_name, QnArena *arena, const char **stem, GError **error)
{
    static const QnFormat formats[] = {{".npy", reply_npy}, {".bin", reply_bin}, {".json", reply_json}};
    for (const QnFormat *format = formats; format < formats + G_N_ELEMENTS(formats); format++) {
        if (g_str_has_suffix(file_name, format->extension)) {
            *stem = qn_arena_copy(arena, file_name, strlen(file_name) - strlen(format->extension));
            return format;
        }
    }
    qn_fail(error, QN_NOT_FOUND, "\"%.128s\" needs to end in .npy, .bin or .json", file_name);
    return NULL;
}

static void download_clear(void *data)
{
    Download *download = data;
    g_string_free(download->text, TRUE);
    g_clear_pointer(&download->checksum, qn_checksum_free);
}

/* Opening the file now also lets the download go on if the job is deleted. */
static bool check_whole(const QnExtent *bytes, QnVersion *version, GError **error)
{
    struct stat status;
    const char *path = qn_blob_path(bytes->blob);
    if (stat(path, &status) == 0 ? (uint64_t)status.st_size == bytes->offset + bytes->size_bytes
                                 : errno != ENOENT)
        return qn_blob_fd(bytes->blob, error) >= 0;
    return version ? qn_version_fail_damaged(version, error)
                   : qn_fail(error, QN_INTERNAL, "the stored file %s is damaged", path);
}

bool qn_download(QnRequest *request, const QnArray *array, const QnFormat *format, QnVersion *version,
                 GError **error)
{
    Download *download =
        qn_arena_own(request->arena, qn_arena_array(request->arena, Download, 1), download_clear);
    *download = (Download){.array = *array,
                           .text = g_string_new(""),
                           .version = version,
                           .checksum = version ? qn_checksum_new() : NULL};
    return (!array->bytes.blob || check_whole(&array->bytes, version, error)) &&
           format->reply(request, download, error);
}
