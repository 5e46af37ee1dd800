/* Judges how long a disk kept a request waiting. lib/io/request.h says which time counts. */
#ifndef CHECKS_DISK_STALL_H
#define CHECKS_DISK_STALL_H

#include "checks/disk/device.h"

/* For a request that has ended, or that will not be waited for any longer. */
void stall_judge(struct device *device, struct slot *slot);
/* For one still in flight: reports it once it seems to hang, since it may never end. */
void stall_watch(struct device *device, struct slot *slot);

#endif
