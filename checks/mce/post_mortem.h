/* What outlives a crash: pstore, the system's journal and the BMC's event log. These can block. */
#ifndef CHECKS_MCE_POST_MORTEM_H
#define CHECKS_MCE_POST_MORTEM_H

#include <time.h>

#include "checks/step.h"

/* No source takes longer, unless it is stuck in the kernel. */
#define POST_MORTEM_SECONDS 90.0

struct crash {
    const char *boot; /* the id of the boot that ended */
    time_t run_started;
    const char *bmc_mark; /* where the BMC's log stood then; "" if that is not known */
};

struct post_mortem_source {
    const char *key;
    const char *name;
    /*
     * Keeps what there is as evidence, and gives `result` the `records` found, the telling `lines`
     * among them and perhaps a `caveat`. False if it cannot be read.
     */
    bool (*gather)(struct step *step, const struct crash *crash, json_t *result,
                   struct error *error);
};

#define POST_MORTEM_SOURCES 3
extern const struct post_mortem_source post_mortem_sources[POST_MORTEM_SOURCES];

#endif
