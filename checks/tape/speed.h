/* Judges write and read rates apart, each at its best block size. */
#ifndef CHECKS_TAPE_SPEED_H
#define CHECKS_TAPE_SPEED_H

#include "checks/tape/config.h"
#include "checks/tape/sample.h"

struct tape_samples {
    struct tape_sample items[COUNT_OF(((struct size_list *)0)->sizes)];
    size_t count;
};

/* In rising order: the two directions together take the higher one. */
enum tape_speed {
    TAPE_SPEED_NOT_FAULTED, /* fast enough, or listed as not tested */
    TAPE_SPEED_UNPROVEN,    /* the profile gives a floor that could not be judged */
    TAPE_SPEED_TOO_SLOW,
};

/* The fastest verified sample, or NULL. */
const struct tape_sample *tape_best_sample(const struct tape_samples *samples,
                                           enum tape_direction direction);
/* Lists each direction that has no floor as not tested. */
void tape_list_missing_floors(struct step *step, uint8_t density);
/* Needs one verified sample. `when` goes into a finding: "at its best block size". */
enum tape_speed tape_judge_speed(struct step *step, uint8_t density,
                                 const struct tape_samples *samples, const char *when);

#endif
