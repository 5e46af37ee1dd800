/* Installed RAM against the RAM that the system sees. Pure. */
#ifndef CHECKS_INVENTORY_CAPACITY_H
#define CHECKS_INVENTORY_CAPACITY_H

#include "checks/inventory/machine.h"
#include "checks/step.h"

/* What the firmware handed to the kernel, or an estimate of it; 0 when unknown. */
uint64_t capacity_visible(const struct visible_memory *memory);
/* What any firmware may keep of that much RAM. */
uint64_t capacity_usual_reserve(uint64_t installed);
/* What firmware may keep with built-in graphics. */
uint64_t capacity_largest_reserve(uint64_t installed);

/* Why a machine with known DIMMs cannot be judged, or NULL. */
const char *capacity_obstacle(const struct machine *machine);
/* `allowed` replaces the rule, unless it is 0. */
void judge_capacity(struct step *step, const struct machine *machine, uint64_t allowed);

#endif
