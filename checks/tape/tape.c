#include "checks/check.h"

static enum outcome run(struct step *step, struct error *error)
{
    (void)step;
    return step_ends(OUTCOME_INCOMPLETE, error, "this check is not built yet");
}

const struct check tape_check = {
    .name = "tape",
    .summary = "Not built yet",
    .subject = "tape",
    .target = TARGET_TAPE,
    .run = run,
};
