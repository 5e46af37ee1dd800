#include "lib/os/crash_records.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "lib/os/freebsd/sysctl.h"

/* savecore(8) puts a panic's message there, and crashinfo(8) its stack and the kernel's log. */
#define FOLDER "/var/crash"

bool os_crash_records(time_t since, struct name_list *paths, struct error *error)
{
    struct name_list list = {0};
    bool ok = directory_list(FOLDER, &list, error);
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list.names[i];
        char *path = text_printf(FOLDER "/%s", name);
        struct stat status;
        if ((text_starts_with(name, "info.") || text_starts_with(name, "core.txt.")) &&
            lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mtime >= since) {
            name_list_add(paths, path);
        }
        free(path);
    }
    name_list_free(&list);
    return ok && (paths->count > 0 || sysctl_text("kern.shutdown.dumpdevname").text[0] != '\0' ||
                  error_set(error, "the kernel has no dump device; set dumpdev in rc.conf"));
}

bool os_kernel_log_of_boot(const char *boot_id, time_t since, double timeout_seconds,
                           struct buffer *text, struct error *error)
{
    (void)boot_id;
    (void)since;
    (void)timeout_seconds;
    (void)text;
    return error_errno(error, ENOTSUP, "syslog does not keep boots apart; see /var/log/messages");
}
