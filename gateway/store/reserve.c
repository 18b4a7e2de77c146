#include "store/reserve.h"

#include <fcntl.h>
#include <unistd.h>

/* Allocating, unlike asking the file system what is free, also answers for quotas. */
bool qn_reserve_take(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool ok =
        posix_fallocate(fd, 0, (off_t)2 * QN_RESERVE_BYTES) == 0 && ftruncate(fd, QN_RESERVE_BYTES) == 0;
    close(fd);
    if (!ok)
        unlink(path);
    return ok;
}

bool qn_reserve_release(const char *path)
{
    return unlink(path) == 0;
}
