/*
 * Power steps: now and then all threads stop together, and start together. A weak supply or
 * regulator that bears a steady load can fail at the step from idle to full.
 */
#ifndef CHECKS_MEMORY_PAUSE_H
#define CHECKS_MEMORY_PAUSE_H

#include <pthread.h>
#include <stdatomic.h>

#include "checks/step.h"

struct pause_schedule {
    double every; /* seconds of work between two pauses; 0 for none */
    double seconds;
};

struct pauses {
    struct pause_schedule schedule;
    double last_change; /* by step_clock() */
    double seconds;     /* in all, of those that are over */
    uint64_t count;

    _Atomic bool is_on;
    pthread_mutex_t lock;
    pthread_cond_t ended;
};

void pauses_open(struct pauses *pauses, struct pause_schedule schedule);
void pauses_close(struct pauses *pauses);
/* For the one thread that watches: starts or ends a pause that is due. `now` is step_clock(). */
void pauses_conduct(struct pauses *pauses, const struct step *step, double now);
/* For those that work: returns at once, unless a pause is on. */
void pauses_obey(struct pauses *pauses);

#endif
