/* A JSON object or array from the service. Its text is kept, so that --json prints the service's own digits.
 */
#pragma once

#include "error.h"

#include <jansson.h>

typedef struct {
    char *text;
    json_t *json;
} QnDocument;

/* NULL if the text is neither. */
QnDocument *qn_document_parse(const char *text);
void qn_document_free(QnDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnDocument, qn_document_free)

void qn_document_print(const QnDocument *document);

/* A new reference to the value if it is an array, and else to an array that holds it. */
json_t *qn_as_array(json_t *value);

/* These give "" and 0 for a member that is missing or of another type. */
const char *qn_member_text(const json_t *object, const char *key);
double qn_member_number(const json_t *object, const char *key);

/* The texts in a member that is an array, with commas between them. The caller frees it. */
char *qn_member_list(const json_t *object, const char *key);
