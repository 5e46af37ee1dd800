/* Judges write and read rates apart, each at its best block size. */
#ifndef CHECKS_TAPE_SPEED_H
#define CHECKS_TAPE_SPEED_H

#include "checks/tape/session.h"

/* The fastest verified sample, or NULL. One that was paused counts only if all were. */
const struct tape_sample *tape_best_sample(const struct tape_samples *samples,
                                           enum tape_direction direction);
/* The slowest rate that passes; 0 if none is known. */
double tape_floor(const struct tape_session *session, enum tape_direction direction);
/* Lists each direction that has no floor as not tested. */
void tape_list_missing_floors(struct step *step, uint8_t density);
/* A best sample that is below the floor, but too brief to prove anything; or NULL. */
const struct tape_sample *tape_too_brief_sample(const struct tape_session *session,
                                                const struct tape_samples *samples);
/* Needs one verified sample. `when` goes into findings: "at its best". */
enum tape_speed tape_judge_speed(struct tape_session *session, const struct tape_samples *samples,
                                 const char *when);

#endif
