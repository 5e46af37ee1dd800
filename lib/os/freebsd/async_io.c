#include "lib/os/async_io.h"

#include <sys/param.h>

#include <errno.h>
#include <sys/disk.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A queue then falls back to threads, which is also how aio(4) serves files. */
static void *refuse(int fd, unsigned depth, struct error *error)
{
    (void)fd;
    (void)depth;
    error_format(error, ENOTSUP, "FreeBSD has no io_uring");
    return NULL;
}

const struct io_engine os_async_engine = {.name = "io_uring", .open = refuse};

int os_io_flush(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISCHR(status.st_mode)) {
        return fdatasync(fd) == 0 ? 0 : errno;
    }
    /* fsync() on a disk never reaches the drive. A driver without a cache to flush refuses this. */
    return ioctl(fd, DIOCGFLUSH) == 0 || errno == EOPNOTSUPP ? 0 : errno;
}

enum io_blame os_io_blame(int error)
{
    switch (error) {
    case EIO:
    case EINTEGRITY:
    case ETIMEDOUT:
        return IO_BLAME_DEVICE;
    case ENXIO:
    case ENODEV:
        return IO_BLAME_GONE;
    case IO_PAST_THE_END:
    case ENOSPC:
        return IO_BLAME_NO_ROOM;
    default:
        return IO_BLAME_SOFTWARE;
    }
}
