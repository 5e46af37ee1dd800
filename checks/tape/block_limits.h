/* The block limits of drive, controller and driver. */
#ifndef CHECKS_TAPE_BLOCK_LIMITS_H
#define CHECKS_TAPE_BLOCK_LIMITS_H

#include "checks/tape/session.h"

/* False for a size beyond a limit that was read, or that a refusal has shown. */
bool tape_limits_admit(const struct tape_session *session, uint64_t block_bytes);
void tape_limits_measure(const struct tape_session *session);
/* After the sweep: names the limit that binds, if a size was left out. */
void tape_limits_report(struct tape_session *session);

#endif
