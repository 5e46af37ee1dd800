/* A folder's path stays when a reboot leaves its volume unmounted. */
#ifndef CHECKS_FILESYSTEM_MOUNT_H
#define CHECKS_FILESYSTEM_MOUNT_H

#include "checks/step.h"
#include "lib/os/filesystem.h"

/* The first call, at planning, notes the mount under the step's folder. Later ones compare. */
bool mount_is_as_planned(struct step *step, const struct filesystem_facts *facts,
                         struct error *error);

#endif
