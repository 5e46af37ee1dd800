#include "lib/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "lib/os/linux/sysfs.h"

void os_die_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

const char *os_own_program(void)
{
    return "/proc/self/exe";
}

void os_set_process_name(const char *name)
{
    prctl(PR_SET_NAME, name);
}

struct phrase os_boot_id(void)
{
    struct phrase id;
    sysfs_text(sysfs_path("/proc/sys/kernel/random/boot_id"), id.text, sizeof id.text);
    return id;
}

struct phrase os_machine_id(void)
{
    struct phrase id;
    sysfs_text(sysfs_path("/sys/class/dmi/id/product_uuid"), id.text, sizeof id.text);
    return id;
}

/* Numbered as in proc(5). */
static const char *stat_field(const char *stat, int number)
{
    const char *space = strrchr(stat, ')');
    for (int field = 2; space != NULL && field < number; field++) {
        space = strchr(space + 1, ' ');
    }
    return space != NULL ? space + 1 : "";
}

struct phrase os_process_token(pid_t pid)
{
    struct buffer stat = {0};
    struct phrase token = {""};
    if (file_read(phrase_printf("/proc/%d/stat", pid).text, 4096, &stat, &(struct error){0})) {
        /* A zombie's other threads may still be finishing a request. */
        bool ended = *stat_field(buffer_text(&stat), 3) == 'Z' &&
                     strtol(stat_field(buffer_text(&stat), 20), NULL, 10) <= 1;
        const char *start = ended ? "" : stat_field(buffer_text(&stat), 22);
        token = phrase_printf("%.*s", (int)strcspn(start, " "), start);
    }
    buffer_free(&stat);
    return token;
}

void os_shield_from_oom_killer(bool shield)
{
    int fd = open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC);
    char sign = 0;
    if (fd >= 0 && (shield || (pread(fd, &sign, 1, 0) == 1 && sign == '-'))) {
        const char *score = shield ? "-1000" : "0";
        (void)write_all(fd, score, strlen(score));
    }
    if (fd >= 0) {
        close(fd);
    }
}

void os_close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) != 0) {
        for (int fd = first; fd < 4096; fd++) {
            close(fd);
        }
    }
}

/* An abstract address needs no folder that every user may write to, and leaves nothing behind. */
int os_claim_name(const char *name, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_format(address.sun_path + 1, sizeof address.sun_path - 1, "qualify/%s", name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof address) == 0) {
        return fd;
    }
    error_format(error, errno == EADDRINUSE ? EBUSY : errno, "cannot claim it");
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

const char *os_state_folder(void)
{
    return "/var/lib";
}

bool os_folder_is_volatile(const char *path)
{
    struct statfs status;
    return statfs(path, &status) == 0 &&
           (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}
