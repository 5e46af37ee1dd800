/* The two kinds of work. Each ends as its last sample did; a refused size does not end a sweep. */
#ifndef CHECKS_TAPE_SWEEP_H
#define CHECKS_TAPE_SWEEP_H

#include "checks/tape/speed.h"

/* One sample at each block size. TAPE_SAMPLE_VERIFIED means that at least one size was. */
enum tape_sample_end tape_sweep(struct tape_session *session, struct tape_samples *samples,
                                struct error *error);

/* Rounds at the block size of `model` until the stage is over. `total` adds up the verified ones.
 */
enum tape_sample_end tape_stream(struct tape_session *session, const struct tape_sample *model,
                                 struct tape_sample *total, struct error *error);

#endif
