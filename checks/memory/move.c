/*
 * Block moves: random blocks trade places, near and far, and are checked on the way. Two distant
 * streams of reads and writes keep the bus turning round and rows opening.
 */
#include "checks/memory/algorithm.h"

#define MOVES 2U

static bool move_to_and_fro(struct region *region)
{
    bool going = true;
    for (unsigned i = 0; going && i < MOVES; i++) {
        going = region_mirror(region);
    }
    return going;
}

static bool run(struct region *region, const struct memory_pass *pass)
{
    struct pattern random;
    pattern_random(&random, ~pass->seed);
    return region_replace(region, &random, SWEEP_UP) && move_to_and_fro(region) &&
           region_invert(region, SWEEP_UP) && move_to_and_fro(region);
}

const struct memory_algorithm memory_move = {.sweeps = 2 * (1 + MOVES), .run = run};
