#include "wire/codec.h"

#include <string.h>

GBytes *qn_encode(QnCoder coder, const void *value)
{
    QnCodec codec = {.out = g_string_sized_new(1000)};
    coder(&codec, (void *)value);
    return g_string_free_to_bytes(codec.out);
}

bool qn_decode(QnCoder coder, GBytes *bytes, QnArena *arena, void *value)
{
    QnCodec codec = {.arena = arena};
    qn_arena_own(arena, g_bytes_ref(bytes), (GDestroyNotify)g_bytes_unref);
    codec.in = g_bytes_get_data(bytes, &codec.left_bytes);
    coder(&codec, value);
    return !codec.failed && codec.left_bytes == 0;
}

static const uint8_t *take(QnCodec *codec, size_t size)
{
    codec->failed |= size > codec->left_bytes;
    if (codec->failed || size == 0)
        return NULL;
    codec->in += size;
    codec->left_bytes -= size;
    return codec->in - size;
}

/* A job is some hundred small fields, for which GLib's own appending is most of the work. */
static void put(GString *out, const void *data, size_t size)
{
    size_t at = out->len;
    if (at + size < out->allocated_len)
        out->len += size;
    else
        g_string_set_size(out, at + size);
    if (size)
        memcpy(out->str + at, data, size);
}

void qn_code_raw(QnCodec *codec, void *value, size_t size)
{
    if (codec->out) {
        put(codec->out, value, size);
        return;
    }
    const uint8_t *bytes = take(codec, size);
    if (bytes)
        memcpy(value, bytes, size);
    else
        memset(value, 0, size);
}

uint32_t qn_code_bounded(QnCodec *codec, uint32_t value, uint32_t limit)
{
    qn_code_plain(codec, value);
    codec->failed |= value >= limit;
    return value < limit ? value : 0;
}

void qn_code_bytes(QnCodec *codec, QnBytes *bytes)
{
    qn_code_plain(codec, bytes->size);
    if (codec->out) {
        put(codec->out, bytes->data, bytes->size);
        return;
    }
    bytes->data = take(codec, bytes->size);
    if (!bytes->data)
        *bytes = (QnBytes){"", 0};
}

void qn_code_optional_text(QnCodec *codec, const char **text)
{
    QnBytes bytes = {*text, *text ? strlen(*text) + 1 : 0};
    qn_code_bytes(codec, &bytes);
    if (codec->out)
        return;
    codec->failed |= bytes.size && ((const char *)bytes.data)[bytes.size - 1] != '\0';
    *text = bytes.size && !codec->failed ? bytes.data : NULL;
}

void qn_code_text(QnCodec *codec, const char **text)
{
    qn_code_optional_text(codec, text);
    if (!*text) {
        g_assert(!codec->out);
        codec->failed = true;
        *text = "";
    }
}

void *qn_code_length(QnCodec *codec, void *items, uint32_t *count, size_t item_bytes)
{
    qn_code_plain(codec, *count);
    if (codec->out)
        return items;
    /* Every item takes at least four bytes, which bounds what a short message can make us allocate. */
    if (*count > codec->left_bytes / 4) {
        codec->failed = true;
        *count = 0;
    }
    return qn_arena_alloc(codec->arena, *count * item_bytes);
}
