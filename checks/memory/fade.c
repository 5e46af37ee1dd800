/* Bit fade: zeros, and then ones, must last while nothing reads or writes them. */
#include "checks/memory/algorithm.h"

static bool run(struct region *region, const struct memory_pass *pass)
{
    struct pattern zeros;
    pattern_solid(&zeros, 0);
    return region_replace(region, &zeros, SWEEP_UP) && pass->rest(pass->context) &&
           region_invert(region, SWEEP_UP) && pass->rest(pass->context);
}

const struct memory_algorithm memory_fade = {.sweeps = 2, .rests = 2, .run = run};
