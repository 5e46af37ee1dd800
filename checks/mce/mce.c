#include "checks/check.h"

static enum outcome run(struct step *step, struct error *error)
{
    (void)step;
    return step_ends(OUTCOME_INCOMPLETE, error, "this check is not built yet");
}

const struct check mce_check = {
    .name = "mce",
    .summary = "Not built yet",
    .subject = "mce",
    .target = TARGET_HOST,
    .run = run,
};
