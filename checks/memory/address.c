/* Each word holds its own address, so a word that answers for another one names that other. */
#include "checks/memory/algorithm.h"

static bool run(struct region *region, const struct memory_pass *pass)
{
    (void)pass;
    struct pattern addresses;
    pattern_address(&addresses, region->lines);
    return region_replace(region, &addresses, SWEEP_UP) && region_invert(region, SWEEP_DOWN);
}

const struct memory_algorithm memory_address = {.sweeps = 2, .run = run};
