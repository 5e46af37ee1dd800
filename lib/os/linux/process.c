#include "lib/os/process.h"

#include <signal.h>
#include <sys/prctl.h>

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
