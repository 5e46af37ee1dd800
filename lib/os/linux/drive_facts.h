/* What sysfs tells of one drive. `device` is the resolved folder of its SCSI or NVMe device. */
#ifndef LIB_OS_LINUX_DRIVE_FACTS_H
#define LIB_OS_LINUX_DRIVE_FACTS_H

#include "lib/os/linux/sysfs.h"
#include "lib/target.h"

#define SYSFS_TEXT(path, array) sysfs_text((path), (array), sizeof(array))

/* Serial, WWN, model and firmware. */
void drive_read_identity(const struct sysfs_path *device, struct target *drive);
/* Transport, link, bay, kernel names and controller. Call it after drive_read_identity(). */
void drive_read_position(const struct sysfs_path *device, struct target *drive);

/* `folder` is a whole disk's, below /sys/block. */
bool drive_describe_block(const struct sysfs_path *folder, struct target *disk,
                          struct error *error);

#endif
