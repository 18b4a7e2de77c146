#include "folder.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

char *qn_install_path(const char *relative)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *prefix = g_canonicalize_filename("../..", program);
    return g_build_filename(prefix, relative, NULL);
}

bool qn_folder_make(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0700) == 0 || qn_fail_errno(error, "cannot make the folder %s", path);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                        struct FTW *position G_GNUC_UNUSED)
{
    (void)remove(path);
    return 0;
}

void qn_folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

bool qn_folder_sync(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || qn_fail_errno(error, "cannot sync %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}
