#include "lib/os/process.h"

#include <sys/param.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/procctl.h>
#include <sys/stat.h>
#include <sys/sysctl.h>
#include <sys/user.h>
#include <unistd.h>

#include "lib/os/filesystem.h"
#include "lib/os/freebsd/sysctl.h"

static char own_program[PATH_MAX];

void os_die_with_parent(void)
{
    int number = SIGKILL;
    procctl(P_PID, 0, PROC_PDEATHSIG_CTL, &number);
}

static void find_own_program(void)
{
    const int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PATHNAME, -1};
    size_t size = sizeof own_program;
    (void)sysctl(name, COUNT_OF(name), own_program, &size, NULL, 0);
}

/* No path follows a replaced file here, so an upgrade during a run changes its later workers. */
const char *os_own_program(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_own_program);
    return own_program;
}

void os_set_process_name(const char *name)
{
    setproctitle("-%s", name);
}

struct phrase os_boot_id(void)
{
    struct phrase id = {""};
    uint8_t bytes[16];
    size_t size = sizeof bytes;
    if (sysctlbyname("kern.boot_id", bytes, &size, NULL, 0) == 0) {
        sodium_bin2hex(id.text, sizeof id.text, bytes, size);
    }
    return id;
}

struct phrase os_machine_id(void)
{
    struct phrase id;
    loader_text("smbios.system.uuid", id.text, sizeof id.text);
    return id;
}

struct phrase os_process_token(pid_t pid)
{
    const int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, pid};
    struct kinfo_proc process;
    struct timeval boot;
    size_t size = sizeof process;
    size_t boot_size = sizeof boot;
    if (sysctl(name, COUNT_OF(name), &process, &size, NULL, 0) != 0 || size != sizeof process ||
        process.ki_stat == SZOMB ||
        sysctlbyname("kern.boottime", &boot, &boot_size, NULL, 0) != 0) {
        return (struct phrase){""};
    }
    /* Setting the date moves both times alike. */
    return phrase_printf("%jd", (intmax_t)(process.ki_start.tv_sec - boot.tv_sec) * 1000000 +
                                    (process.ki_start.tv_usec - boot.tv_usec));
}

void os_shield_from_oom_killer(bool shield)
{
    int flags = shield ? PPROT_SET | PPROT_INHERIT : PPROT_CLEAR;
    procctl(P_PID, getpid(), PROC_SPROTECT, &flags);
}

void os_close_from(int first)
{
    closefrom(first);
}

/* The file stays behind: removing it would let two processes lock two files of one name. */
int os_claim_name(const char *name, struct error *error)
{
    char *path = text_printf("/tmp/.qualify-%s", name);
    for (char *slash = path + strlen("/tmp/"); (slash = strchr(slash, '/')) != NULL;) {
        *slash = '_';
    }
    int fd = open(path, O_RDONLY | O_CREAT | O_EXLOCK | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC, 0444);
    if (fd < 0) {
        error_format(error, errno == EWOULDBLOCK ? EBUSY : errno, "cannot claim it");
    } else {
        (void)fchmod(fd, 0444); /* for other users, whatever the umask */
    }
    free(path);
    return fd;
}

const char *os_state_folder(void)
{
    return "/var/db";
}

bool os_folder_is_volatile(const char *path)
{
    struct filesystem_facts facts;
    return os_filesystem_facts(path, &facts, &(struct error){0}) && facts.backing == BACKING_MEMORY;
}

/* There is no /sys to stand in for, but whoever sets it counts on the gate's writing nothing. */
bool os_root_is_simulated(void)
{
    const char *root = getenv("QUALIFY_SIMULATE_ROOT");
    return root != NULL && root[0] != '\0';
}
