#ifndef CHECKS_INVENTORY_MIXED_H
#define CHECKS_INVENTORY_MIXED_H

#include "checks/inventory/machine.h"
#include "checks/step.h"

/* Sorts the modules into kinds, and warns of each kind but the most common. */
void judge_mixed_dimms(struct step *step, const struct machine *machine);

#endif
