/* One kind of request, made over a walk with the queue kept full. */
#ifndef CHECKS_DISK_SWEEP_H
#define CHECKS_DISK_SWEEP_H

#include "checks/disk/device.h"

enum sweep_kind {
    SWEEP_READ,   /* of unknown data */
    SWEEP_WRITE,  /* the pass's stamps; ends with a flush */
    SWEEP_VERIFY, /* reads them back */
};

struct sweep {
    enum sweep_kind kind;
    struct walk walk;
    /*
     * After the first block, none is begun past this time of clock_seconds(), which moves closer
     * by `reserve_per_byte` seconds for each byte walked. INFINITY for no limit.
     */
    double deadline;
    double reserve_per_byte;
};

/* Gives the bytes done, which are always the first of the walk. Look at the device's state. */
uint64_t sweep_run(struct device *device, struct sweep sweep);
/* Spins up a sleeping disk, so that the wait for it is not taken for a stall. */
void sweep_wake(struct device *device);

#endif
