/* The folder of arrays too large for the database. A file is synced before a row names it, and removed only
 * once the loss of its last row is on disk, so no row ever names a file that is not whole. */
#pragma once

#include "array/blob.h"

typedef struct QnFiles QnFiles;

QnFiles *qn_files_open(const char *data_folder, GError **error);
/* Waits for work under way. */
void qn_files_close(QnFiles *files);

/* New files are made here, as temporary blobs. */
const char *qn_files_folder(const QnFiles *files);
/* How rows name a blob in the folder, and the blob of such a name. */
const char *qn_files_name(const QnBlob *blob);
QnBlob *qn_files_find(const QnFiles *files, const char *name);

/* Moves in a file from elsewhere in the data folder. The result is temporary. */
QnBlob *qn_files_adopt(QnFiles *files, const QnBlob *blob, GError **error);

/* Gets a file and its name onto the disk. It blocks, and any thread may call it. */
bool qn_files_sync(const QnFiles *files, const QnBlob *blob, GError **error);
/* The same on another thread, with the answer from the main loop. It also works out `checksum`, unless that
 * is NULL. */
void qn_files_sync_later(QnFiles *files, QnExtent file, uint64_t *checksum,
                         void (*done)(const GError *error, void *context), void *context);

/* Takes over a list of names, and removes those files on another thread. */
void qn_files_remove(QnFiles *files, GPtrArray *names);
