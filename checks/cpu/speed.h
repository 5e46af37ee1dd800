/* Which cores are slower than their like. Pure. */
#ifndef CHECKS_CPU_SPEED_H
#define CHECKS_CPU_SPEED_H

#include "lib/os/cpu_topology.h"

/* Rates are in GFLOP/s, over the time in which the thread ran. */
struct thread_speed {
    struct cpu_place place;
    double mean;
    double peak; /* with the least disturbance; 0 if the thread ran too briefly to tell */
};

struct core_speed {
    struct cpu_place place; /* of the first of its threads that ran */
    unsigned threads;       /* that ran */
    double mean;            /* the sum of theirs */
    double peak;            /* the best of theirs */
    /* The most that it can be capable of, given what its threads took from each other. */
    double ceiling;
    /* The median peak of the cores of its kind; 0 if it cannot be compared. */
    double usual;
};

/* `cores` has room for `count`. Returns how many there are. */
size_t cpu_compare_cores(const struct thread_speed *threads, size_t count,
                         struct core_speed *cores);
bool cpu_core_is_slow(const struct core_speed *core, double least_fraction);

#endif
