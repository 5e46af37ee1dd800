/* Device names move, so every answer is checked against the drive that was planned. */
#ifndef CHECKS_SMART_IDENTITY_H
#define CHECKS_SMART_IDENTITY_H

#include "checks/smart/health.h"
#include "checks/smart/route.h"

/*
 * A USB bridge or a RAID volume has another serial than the drive behind it. There, and on a
 * target without a serial, the system must still name the planned device, and the drive must be
 * the one that answered first in this run.
 */
bool smart_confirm_identity(struct step *step, const struct smart_route *route,
                            const struct smart_health *health, struct error *error);

#endif
