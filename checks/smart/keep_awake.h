/* USB enclosures and spin-down timers take a self-testing drive for idle, and so end its test. */
#ifndef CHECKS_SMART_KEEP_AWAKE_H
#define CHECKS_SMART_KEEP_AWAKE_H

#include "checks/step.h"

/* Start from {0}. */
struct keep_awake {
    double due; /* by step_clock() */
    uint64_t bytes_read;
};

/* Reads one block of the step's target, unless it did so within the last seconds. */
void keep_awake(struct step *step, struct keep_awake *state);

#endif
