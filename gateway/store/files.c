#include "store/files.h"

#include "array/checksum.h"
#include "background.h"
#include "folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { N_THREADS = 4 };

struct QnFiles {
    char *folder;
    int folder_fd;
    QnBackground *background;
};

QnFiles *qn_files_open(const char *data_folder, GError **error)
{
    g_autofree char *folder = g_build_filename(data_folder, "files", NULL);
    if (!qn_folder_make(folder, error))
        return NULL;
    int fd = open(folder, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        qn_fail_errno(error, "cannot open %s", folder);
        return NULL;
    }
    return g_memdup2(&(QnFiles){g_steal_pointer(&folder), fd, qn_background_new(N_THREADS)}, sizeof(QnFiles));
}

void qn_files_close(QnFiles *files)
{
    qn_background_free(files->background);
    close(files->folder_fd);
    g_free(files->folder);
    g_free(files);
}

const char *qn_files_folder(const QnFiles *files)
{
    return files->folder;
}

const char *qn_files_name(const QnBlob *blob)
{
    return strrchr(qn_blob_path(blob), '/') + 1;
}

QnBlob *qn_files_find(const QnFiles *files, const char *name)
{
    g_autofree char *path = g_build_filename(files->folder, name, NULL);
    return qn_blob_from_path(path);
}

QnBlob *qn_files_adopt(QnFiles *files, const QnBlob *blob, GError **error)
{
    g_autofree char *name = g_uuid_string_random();
    if (renameat(AT_FDCWD, qn_blob_path(blob), files->folder_fd, name) != 0) {
        qn_fail_errno(error, "cannot store an array");
        return NULL;
    }
    QnBlob *adopted = qn_files_find(files, name);
    qn_blob_set_temporary(adopted, true);
    return adopted;
}

bool qn_files_sync(const QnFiles *files, const QnBlob *blob, GError **error)
{
    int fd = open(qn_blob_path(blob), O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0 && fsync(files->folder_fd) == 0) ||
              qn_fail_errno(error, "cannot get an array onto the disk");
    if (fd >= 0)
        close(fd);
    return ok;
}

typedef struct {
    QnFiles *files;
    QnExtent file;
    uint64_t *checksum;
    GError *error;
    void (*done)(const GError *error, void *context);
    void *context;
} Sync;

static void sync_file(void *data)
{
    Sync *sync = data;
    if (qn_files_sync(sync->files, sync->file.blob, &sync->error) && sync->checksum)
        qn_extent_checksum(&sync->file, sync->checksum, &sync->error);
    qn_blob_close(sync->file.blob);
}

static void on_synced(void *data)
{
    g_autofree Sync *sync = data;
    sync->done(sync->error, sync->context);
    qn_blob_unref(sync->file.blob);
    g_clear_error(&sync->error);
}

void qn_files_sync_later(QnFiles *files, QnExtent file, uint64_t *checksum,
                         void (*done)(const GError *error, void *context), void *context)
{
    qn_blob_ref(file.blob);
    Sync sync = {files, file, checksum, NULL, done, context};
    qn_background_run(files->background, sync_file, on_synced, g_memdup2(&sync, sizeof sync));
}

typedef struct {
    int folder_fd;
    GPtrArray *names;
} Removal;

static void remove_files(void *data)
{
    Removal *removal = data;
    for (guint i = 0; i < removal->names->len; i++)
        unlinkat(removal->folder_fd, removal->names->pdata[i], 0);
    g_ptr_array_unref(removal->names);
}

void qn_files_remove(QnFiles *files, GPtrArray *names)
{
    qn_background_run(files->background, remove_files, g_free,
                      g_memdup2(&(Removal){files->folder_fd, names}, sizeof(Removal)));
}
