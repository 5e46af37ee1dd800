#include "lib/os/linux/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/os/process.h"

static const char *substitute_root(void)
{
    const char *root = getenv("QUALIFY_SIMULATE_ROOT");
    return root != NULL ? root : "";
}

bool os_root_is_simulated(void)
{
    return substitute_root()[0] != '\0';
}

/* A path that does not fit becomes "", which names no file, rather than a shorter one that may. */
static PRINTF_LIKE(3, 0) struct sysfs_path
    build(const char *start, const char *separator, const char *format, va_list arguments)
{
    struct sysfs_path path;
    char rest[sizeof path.text];
    int length = vsnprintf(rest, sizeof rest, format, arguments);
    if (length < 0 || (size_t)length >= sizeof rest ||
        !TEXT_FORMAT(path.text, "%s%s%s", start, separator, rest)) {
        path.text[0] = '\0';
    }
    return path;
}

struct sysfs_path sysfs_path(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct sysfs_path path = build(substitute_root(), "", format, arguments);
    va_end(arguments);
    return path;
}

struct sysfs_path sysfs_join(const struct sysfs_path *folder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct sysfs_path path = build(folder->text, "/", format, arguments);
    va_end(arguments);
    return path;
}

bool sysfs_exists(struct sysfs_path path)
{
    return access(path.text, F_OK) == 0;
}

bool sysfs_text(struct sysfs_path path, char *text, size_t size)
{
    text[0] = '\0';
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    ssize_t got = read(fd, text, size - 1);
    int code = errno;
    close(fd);
    errno = code;
    text[got > 0 ? got : 0] = '\0';
    text_trim(text);
    return got >= 0;
}

bool sysfs_number(struct sysfs_path path, uint64_t *number)
{
    char text[32];
    if (!sysfs_text(path, text, sizeof text)) {
        return false;
    }
    char *end = NULL;
    uint64_t value = strtoull(text, &end, text_starts_with(text, "0x") ? 16 : 10);
    if (!isdigit((unsigned char)text[0]) || *end != '\0') {
        errno = EINVAL;
        return false;
    }
    *number = value;
    return true;
}

bool sysfs_resolve(struct sysfs_path path, struct sysfs_path *resolved)
{
    char real[PATH_MAX];
    return realpath(path.text, real) != NULL && TEXT_COPY(resolved->text, real);
}

bool sysfs_link_name(struct sysfs_path path, char *name, size_t size)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path.text, target, sizeof target - 1);
    target[length > 0 ? length : 0] = '\0';
    text_format(name, size, "%s", path_name(target));
    return length > 0;
}

bool sysfs_ascend(struct sysfs_path *path)
{
    char *slash = strrchr(path->text, '/');
    if (slash == NULL || slash == path->text) {
        return false;
    }
    *slash = '\0';
    return true;
}
