/* One leg of a pass: as much reading, writing or verifying as fits before the next checkpoint. */
#ifndef CHECKS_DISK_BATCH_H
#define CHECKS_DISK_BATCH_H

#include "checks/disk/checkpoint.h"

struct batch {
    struct device *device;
    bool writes;
    struct route route;
    struct position at;
    double deadline; /* by step_clock(); INFINITY without a duration */
};

/* Does at least one block, and begins none after `pause`. It may end the batch, never the pass. */
void batch_advance(struct batch *batch, double pause);
/* The offset on the disk at which the next leg starts. */
uint64_t batch_next_offset(const struct batch *batch);

#endif
