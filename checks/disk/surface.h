/* Passes over the disk, or over as much as the time allows, in the order of the workload. */
#ifndef CHECKS_DISK_SURFACE_H
#define CHECKS_DISK_SURFACE_H

#include "checks/disk/device.h"

/* `writes` needs a device that the gate opened for writing. Its state says how the test ended. */
void surface_test(struct device *device, bool writes);

#endif
