#include "checks/check.h"

static enum outcome run(struct step *step, struct error *error)
{
    (void)step;
    return step_ends(OUTCOME_INCOMPLETE, error, "this check is not built yet");
}

const struct check memory_check = {
    .name = "memory",
    .summary = "Not built yet",
    .subject = "memory",
    .target = TARGET_HOST,
    .run = run,
};
