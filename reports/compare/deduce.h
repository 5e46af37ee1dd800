/* What the sightings of a swap test prove. */
#ifndef REPORTS_COMPARE_DEDUCE_H
#define REPORTS_COMPARE_DEDUCE_H

#include "reports/compare/sightings.h"

/*
 * An array of conclusions, empty if nothing failed. Each has a `result` (follows_part,
 * stays_with_position, likely_part, likely_position, undecided or not_repeated), the `suspects`,
 * a `message` and the `next` step.
 */
json_t *sightings_deduce(const struct sightings *all) NEVER_NULL;

#endif
