/* Device names move, so every answer is checked against the drive that was planned. */
#ifndef CHECKS_SMART_IDENTITY_H
#define CHECKS_SMART_IDENTITY_H

#include "checks/smart/health.h"
#include "checks/step.h"

/*
 * A USB bridge or a RAID volume has another serial than the drive behind it. There, and on a
 * target without a serial, the system must still name the planned device, and the drive must be
 * the one that answered first in this run.
 */
bool smart_confirm_identity(struct step *step, const struct smart_health *health,
                            struct error *error);

/* The drive's name in findings: the target's, or a RAID member's own serial. */
const char *smart_part(const struct step *step, const struct smart_health *health);

#endif
