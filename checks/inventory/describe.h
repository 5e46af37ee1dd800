/* Puts the inventory into the report. docs/checks/inventory.md fixes the names. */
#ifndef CHECKS_INVENTORY_DESCRIBE_H
#define CHECKS_INVENTORY_DESCRIBE_H

#include "checks/inventory/machine.h"
#include "checks/step.h"

void describe_machine(struct step *step, const struct machine *machine);

#endif
