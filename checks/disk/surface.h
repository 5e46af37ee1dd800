/* The surface test: passes over the whole disk, or over as much as the time allows. */
#ifndef CHECKS_DISK_SURFACE_H
#define CHECKS_DISK_SURFACE_H

#include "checks/disk/device.h"

/* `writes` needs a device that the gate opened for writing. The device's state says how it ended.
 */
void surface_test(struct device *device, bool writes);

#endif
