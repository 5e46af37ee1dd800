/*
 * One sample: write from the start of the tape, rewind, read back and verify. On tape it is a file
 * of one label block, then a file of data. The label keeps this run's stamp on the cartridge when a
 * block size is refused, and keeps the drive's slow start out of the timing.
 */
#ifndef CHECKS_TAPE_SAMPLE_H
#define CHECKS_TAPE_SAMPLE_H

#include "checks/gate/tape.h"

enum tape_direction {
    TAPE_WRITING,
    TAPE_READING,
    TAPE_DIRECTIONS,
};

struct tape_transfer {
    uint64_t bytes;
    double seconds;
    double own_seconds; /* of those, spent on making or checking data */
};

/* In bytes a second; 0 if nothing was moved. */
double tape_rate(struct tape_transfer transfer);

/* A step's work on one open drive. */
struct tape_session {
    struct step *step;
    struct open_tape tape;
    uint32_t pass; /* differs from sample to sample, so that an older one cannot verify */
    uint64_t bytes[TAPE_DIRECTIONS];
    double started;
    double measured; /* when the totals were last reported */
    double fraction; /* for step_progress() */
};

enum tape_sample_end {
    TAPE_SAMPLE_VERIFIED,
    TAPE_SAMPLE_LIMIT,     /* the block size was refused; `error` says how */
    TAPE_SAMPLE_FAULT,     /* a failing finding names it */
    TAPE_SAMPLE_CUT_SHORT, /* by a stop or by the system; `error` says why */
};

/* Writing ends at either bound or at the end of the tape, but not before the first block. */
struct tape_bounds {
    size_t block_bytes;
    uint64_t bytes;
    double seconds;
};

struct tape_sample {
    size_t block_bytes;
    enum tape_sample_end end;
    struct tape_transfer moved[TAPE_DIRECTIONS];
    double filemark_seconds; /* part of the writing */
    bool reached_end;        /* of the tape */
};

/* Needs a rewound tape in variable-block mode, and leaves it so unless the step has to end. */
struct tape_sample tape_take_sample(struct tape_session *session, struct tape_bounds bounds,
                                    struct error *error);

#endif
