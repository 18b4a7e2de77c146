#include "document.h"

QnDocument *qn_document_parse(const char *text)
{
    /* A kernel can print a NUL. */
    json_t *json = json_loads(text, JSON_ALLOW_NUL, NULL);
    if (!json)
        return NULL;
    QnDocument *document = g_new(QnDocument, 1);
    *document = (QnDocument){g_strchomp(g_strdup(text)), json};
    return document;
}

void qn_document_free(QnDocument *document)
{
    json_decref(document->json);
    g_free(document->text);
    g_free(document);
}

void qn_document_print(const QnDocument *document)
{
    puts(document->text);
}

json_t *qn_as_array(json_t *value)
{
    return json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
}

const char *qn_member_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double qn_member_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

char *qn_member_list(const json_t *object, const char *key)
{
    GString *list = g_string_new(NULL);
    const json_t *items = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *item = json_string_value(json_array_get(items, i));
        if (item)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", item);
    }
    return g_string_free(list, FALSE);
}
