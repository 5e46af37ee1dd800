/* The textfile is replaced again and again, so it must not stand where something else belongs. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "qualify/outbound/settings.h"
#include "reports/metrics.h"

static bool may_replace(const char *path, struct error *error)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        return errno == ENOENT || error_errno(error, errno, "cannot use %s", path);
    }
    if (!S_ISREG(status.st_mode)) {
        return error_set(error, "%s is not a plain file; name one, such as qualify.prom", path);
    }
    char start[sizeof METRICS_START] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_ours =
        fd >= 0 && read_all_at(fd, start, sizeof start - 1, 0) && text_equal(start, METRICS_START);
    if (fd >= 0) {
        close(fd);
    }
    return is_ours || status.st_size == 0 || text_ends_with(path, ".prom") ||
           error_set(error, "%s holds something else, which would be lost", path);
}

static char *resolve(const char *path, const char *folder, struct error *error)
{
    char *parent = path_parent(path);
    char *real = realpath(parent, NULL);
    bool ok = (real != NULL && access(real, W_OK | X_OK) == 0) ||
              error_errno(error, errno, "cannot write in the folder %s", parent);
    char *whole = ok ? text_printf("%s/%s", real[1] != '\0' ? real : "", path_name(path)) : NULL;
    if (ok && path_is_within(whole, folder)) {
        ok = error_set(error, "%s is in the run folder, whose signature it would break", path);
    }
    if (ok && text_ends_with(path, "/")) {
        ok = error_set(error, "%s names a folder; name a file, such as qualify.prom", path);
    }
    if (!ok || !may_replace(whole, error)) {
        free(whole);
        whole = NULL;
    }
    free(real);
    free(parent);
    return whole;
}

bool settings_read_metrics(const struct arguments *arguments, const char *folder, json_t *settings,
                           struct error *error)
{
    const char *given = arguments_value(arguments, "metrics");
    if (given == NULL) {
        return true;
    }
    char *path = resolve(given, folder, error);
    if (path == NULL) {
        return error_wrap(error, "--metrics");
    }
    put_text(settings, "metrics", path);
    bool ok = text_equal(get_text(settings, "metrics"), path) ||
              error_set(error, "--metrics: the path is not valid UTF-8");
    free(path);
    return ok;
}
