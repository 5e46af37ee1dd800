/* Follows all the sources on a live machine. */
#ifndef CHECKS_MCE_WATCH_H
#define CHECKS_MCE_WATCH_H

#include "checks/check.h"

/* What the probe remembers: where each source stood. Its `bmc` is a mark of sel.h. */
#define MCE_RUN_START_KEY "mce_run_start"

enum outcome watch_probe(struct step *step, struct error *error);
enum outcome watch_run(struct step *step, struct error *error);

#endif
