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

void qn_reserve_take_rest(const char *path)
{
    enum { STEP_BYTES = 1 << 20 };
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    for (off_t at = 0; at < QN_RESERVE_BYTES && posix_fallocate(fd, at, STEP_BYTES) == 0;)
        at += STEP_BYTES;
    close(fd);
}

bool qn_reserve_release(const char *path)
{
    return unlink(path) == 0;
}
