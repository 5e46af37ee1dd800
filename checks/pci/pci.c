#include "checks/check.h"

static enum outcome run(struct step *step, struct error *error)
{
    (void)step;
    return step_ends(OUTCOME_INCOMPLETE, error, "this check is not built yet");
}

const struct check pci_check = {
    .name = "pci",
    .summary = "Not built yet",
    .subject = "pci",
    .target = TARGET_HOST,
    .run = run,
};
