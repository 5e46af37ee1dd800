/* Tells bad RAM under our own buffers from a bad disk. */
#ifndef CHECKS_DISK_BUFFERS_H
#define CHECKS_DISK_BUFFERS_H

#include "checks/disk/device.h"

/*
 * Tests one sector's worth of every buffer, from `start` on, since any of them may have carried the
 * data there or back. Their contents stay. If one is bad, it blames the host and ends the test.
 */
bool buffers_are_sound(struct device *device, size_t start);

#endif
