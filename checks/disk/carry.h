/* What a step keeps, beside its checkpoint, for the worker that may resume it. */
#ifndef CHECKS_DISK_CARRY_H
#define CHECKS_DISK_CARRY_H

#include "checks/step.h"

/* Takes over the value. If the journal cannot be written, the next checkpoint says so. */
void carry_store(struct step *step, const char *name, json_t *value);
/* NULL if no worker of this step has stored it. */
const json_t *carry_load(struct step *step, const char *name);

#endif
