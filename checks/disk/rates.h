/* Judges a disk's rates against the floors, and its sustained writes against collapse. */
#ifndef CHECKS_DISK_RATES_H
#define CHECKS_DISK_RATES_H

#include "checks/disk/device.h"

/* At the end of the test. */
void rates_judge(struct device *device);
/* In its course: ends it for a disk that has long been under a floor, which could take weeks. */
void rates_watch(struct device *device);
/* For each write of the sustained workload, with the time since the one before. */
void rates_watch_write(struct device *device, uint64_t bytes, double seconds);

#endif
