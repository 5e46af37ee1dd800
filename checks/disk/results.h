/* The ended steps that a review is given, one for each disk. Pure. */
#ifndef CHECKS_DISK_RESULTS_H
#define CHECKS_DISK_RESULTS_H

#include "checks/check.h"

/* The step's own measurement; 0 if it has none. */
double result_measurement(const json_t *result, const char *name);
/* A text of the step's drive, such as "model". */
const char *result_drive(const json_t *result, const char *key);
/* Whether its rates say something: it ran to the end, unfailed, on a disk that nobody else used. */
bool result_is_comparable(const json_t *result);

/* Flags the disks of the step under review that were much slower than others of their model. */
void siblings_review(struct step *step, const json_t *results);
/* Blames a controller whose disks stalled at the same moment. */
void shared_stalls_review(struct step *step, const json_t *results);
/* Compares disks that streamed together with their rates alone, and names the limit. */
void bottleneck_review(struct step *step, const json_t *results);

/* The step's results in an object by controller, each an array. Release it. */
json_t *results_by_controller(const json_t *results);

#endif
