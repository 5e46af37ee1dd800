#include "checks/disk/carry.h"

#include <inttypes.h>

/* A target's memory is shared by all steps, whose stamps differ. */
static struct phrase key_of(const struct step *step, const char *name)
{
    return phrase_printf("disk.%s.%" PRIx32, name, step_stamp(step, 0, 0).pass);
}

void carry_store(struct step *step, const char *name, json_t *value)
{
    (void)step_remember(step, key_of(step, name).text, value);
}

const json_t *carry_load(struct step *step, const char *name)
{
    return step_recall(step, key_of(step, name).text);
}
