#ifndef CHECKS_DISK_SLOW_REGION_H
#define CHECKS_DISK_SLOW_REGION_H

#include "checks/disk/device.h"

/*
 * Reads the survey's suspects again, in turn with a normal zone, and reports those that stay slow,
 * each once in a step. Nothing may be in flight.
 */
void slow_regions_judge(struct device *device);

#endif
