/* The rates and latencies of runs, lined up by step. A measurement's name tells which it is. */
#ifndef REPORTS_COMPARE_SPEEDS_H
#define REPORTS_COMPARE_SPEEDS_H

#include "reports/compare/compare.h"

/*
 * An object of arrays. A key names a step across runs: "disk", or "disk 2" for a profile's second
 * step of that check. An entry has the `run`'s index, the `target`, its `model`, the report's
 * `step`, and the `speeds` among its measurements.
 */
json_t *speeds_by_step(const struct run_list *runs) NEVER_NULL;

bool speed_is_rate(const char *name);
/* How many times worse `value` is than `reference`: below 1 if it is better. */
double speed_loss(const char *name, double value, double reference);
/* False for latencies that differ by no more than the noise of an idle machine. */
bool speed_gap_matters(const char *name, double value, double reference);
/* Whether `value` is worse than `reference` by more than the comparison's tolerance. */
bool speed_is_past(const struct comparison *comparison, const char *name, double value,
                   double reference);
/* "3.2 times slower", "12% longer" */
struct phrase speed_change_phrase(const char *name, double value, double reference);

/* Cautions if the two entries' steps did different work, or were disturbed. */
void speeds_check_fairness(struct comparison *comparison, const char *step_name, const json_t *a,
                           const json_t *b);

#endif
