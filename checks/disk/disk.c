#include "checks/check.h"

static enum outcome run(struct step *step, struct error *error)
{
    (void)step;
    return step_ends(OUTCOME_INCOMPLETE, error, "this check is not built yet");
}

const struct check disk_check = {
    .name = "disk",
    .summary = "Not built yet",
    .subject = "disk",
    .target = TARGET_DISK,
    .run = run,
};
