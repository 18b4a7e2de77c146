/* A job file, changed as the command line asks, with the files that travel beside it. Judging the job is
 * left to the service: whatever is not understood here is sent as it was written. */
#pragma once

#include "arguments.h"

#include <jansson.h>

typedef struct {
    GString *text;     /* what to send */
    json_t *json;      /* for its names and structure; its numbers may be rounded or out of date */
    GHashTable *parts; /* from the name of a multipart part to the path of its file */
} QnJobFile;

/* Reads the file, and applies --param, --input and --file. */
QnJobFile *qn_job_file_load(const char *path, const QnArguments *arguments, GError **error);
void qn_job_file_free(QnJobFile *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QnJobFile, qn_job_file_free)
