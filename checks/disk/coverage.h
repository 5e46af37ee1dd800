/* What a step has covered, over all of its workers, and what it has left out. */
#ifndef CHECKS_DISK_COVERAGE_H
#define CHECKS_DISK_COVERAGE_H

#include "checks/disk/device.h"

#define ASPECT_WRITING "writing, and whether data reads back right"

struct coverage {
    struct device *device;
    bool writes;
    uint64_t bytes;        /* verified, or read, at least once */
    uint64_t whole_passes; /* over every sector */
};

void coverage_measure(struct coverage coverage);
/* For a step that ran to its end. It also closes the gaps that other steps left. */
void coverage_list_gaps(struct coverage coverage);

#endif
