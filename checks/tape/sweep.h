/* One sample at each block size: written from the start of the tape, read back and judged. */
#ifndef CHECKS_TAPE_SWEEP_H
#define CHECKS_TAPE_SWEEP_H

#include "checks/tape/session.h"

/* Goes on where the session's state stands, and moves its phase on. False if it was cut short. */
bool tape_sweep(struct tape_session *session, struct error *error);

#endif
