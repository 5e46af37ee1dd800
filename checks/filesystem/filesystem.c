#include "checks/check.h"

static enum outcome run(struct step *step, struct error *error)
{
    (void)step;
    return step_ends(OUTCOME_INCOMPLETE, error, "this check is not built yet");
}

const struct check filesystem_check = {
    .name = "filesystem",
    .summary = "Not built yet",
    .subject = "filesystem",
    .target = TARGET_DIRECTORY,
    .run = run,
};
