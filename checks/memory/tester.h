/* One thread's work: it claims a region, runs the algorithms over it, and verifies it at last. */
#ifndef CHECKS_MEMORY_TESTER_H
#define CHECKS_MEMORY_TESTER_H

#include "checks/memory/algorithm.h"
#include "checks/memory/findings.h"
#include "checks/memory/nodes.h"
#include "checks/memory/pause.h"

/* What all testers of a step are to do. */
struct memory_job {
    struct step *step;
    const struct memory_kernel *kernel;
    void *memory; /* zeroed, and aligned to a block */
    size_t bytes; /* whole blocks */
    size_t threads;
    unsigned algorithms;
    double fade_seconds;
    struct pause_schedule pauses;
    /* Tests less rather than take over half of the time to get it, or leave under `room_bytes`. */
    bool may_shrink;
    uint64_t room_bytes;

    struct smbios tables;
    uint64_t installed_bytes; /* 0 if unknown */
    uint64_t system_bytes;
};

/* What the testers of a step share. */
struct memory_commons {
    struct memory_log log;
    struct pauses pauses;
    struct node_survey survey;
    uint64_t earlier_passes; /* before a resume, so that the patterns go on changing */
};

struct tester {
    struct region region;
    const struct memory_job *job;
    struct memory_commons *commons;
    unsigned cpu;
    uint64_t seed;
    double time_to_spare; /* work ends when the step has no more than this left */
    double next_look;     /* at the time that is left, by clock_seconds() */
    double rested_seconds;

    /* Shared with the thread that watches. */
    _Atomic bool called_off;
    _Atomic(const char *) phase;
    _Atomic unsigned completed; /* the algorithms that ran to their end at least once */
    _Atomic uint64_t passes;
    _Atomic uint64_t rest_ticks;
};

/* Gives the tester share number `index` of the job's memory. */
void tester_open(struct tester *tester, const struct memory_job *job,
                 struct memory_commons *commons, size_t index, unsigned cpu);
/* Both pin the calling thread. */
void tester_claim(struct tester *tester);
void tester_test(struct tester *tester);

#endif
