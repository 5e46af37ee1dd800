/*
 * Moving inversions: lay a pattern, invert it upwards, and invert it back downwards. Unlike the
 * solid patterns of a march, these set the bits of one word against each other.
 */
#include "checks/memory/algorithm.h"

static bool invert_both_ways(struct region *region, const struct pattern *pattern)
{
    return region_replace(region, pattern, SWEEP_UP) && region_invert(region, SWEEP_UP) &&
           region_invert(region, SWEEP_DOWN);
}

static bool run(struct region *region, const struct memory_pass *pass)
{
    struct pattern walking, random;
    pattern_walking(&walking, (unsigned)pass->number);
    pattern_random(&random, pass->seed);
    return invert_both_ways(region, &walking) && invert_both_ways(region, &random);
}

const struct memory_algorithm memory_inversions = {.sweeps = 6, .run = run};
