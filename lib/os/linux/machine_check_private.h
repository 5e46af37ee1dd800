#ifndef LIB_OS_LINUX_MACHINE_CHECK_PRIVATE_H
#define LIB_OS_LINUX_MACHINE_CHECK_PRIVATE_H

#include "lib/os/linux/sysfs.h"

/* Each processor has such a folder, but the settings in them are the whole machine's. */
#define MACHINE_CHECK_SETTINGS "/sys/devices/system/machinecheck/machinecheck0"
#define CHECK_INTERVAL MACHINE_CHECK_SETTINGS "/check_interval"

/* Async-signal-safe. On failure errno is set. */
bool setting_write(const struct sysfs_path *path, const char *text);

#endif
