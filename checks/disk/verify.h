#ifndef CHECKS_DISK_VERIFY_H
#define CHECKS_DISK_VERIFY_H

#include "checks/disk/device.h"

/*
 * Compares what a read gave with the pass's stamps. A mismatch is read again into the spare buffer,
 * and, unless our own RAM proves bad, logged sector by sector. False if the test cannot go on.
 */
bool verify_read(struct device *device, const struct io_request *read);

#endif
