/* Tasks outside a run, for the planner and for `list`. */
#ifndef QUALIFY_WORKER_BATCH_H
#define QUALIFY_WORKER_BATCH_H

#include "checks/check.h"

/*
 * Does the tasks, which it takes over, side by side. Gives their results in order, each with its
 * `events`, and with `answered` unless the worker crashed or hung. Ctrl-C lets the workers put
 * things back, and then exits.
 */
json_t *batch_run(json_t *tasks, double hang_seconds) NEVER_NULL;
/* The same for one task. */
json_t *batch_run_one(json_t *task, double hang_seconds) NEVER_NULL;
enum outcome result_outcome(const json_t *result);

#endif
