#include "checks/memory/algorithm.h"

const struct memory_algorithm *const memory_algorithms[ALGORITHM_COUNT] = {
    [ALGORITHM_ADDRESS] = &memory_address,
    [ALGORITHM_MARCH] = &memory_march,
    [ALGORITHM_INVERSIONS] = &memory_inversions,
    [ALGORITHM_MODULO] = &memory_modulo,
    [ALGORITHM_MOVE] = &memory_move,
    [ALGORITHM_FADE] = &memory_fade,
};

const char *const memory_algorithm_names[ALGORITHM_COUNT + 1] = {
    [ALGORITHM_ADDRESS] = "address",
    [ALGORITHM_MARCH] = "march",
    [ALGORITHM_INVERSIONS] = "inversions",
    [ALGORITHM_MODULO] = "modulo",
    [ALGORITHM_MOVE] = "move",
    [ALGORITHM_FADE] = "fade",
};

struct memory_algorithm memory_algorithms_total(unsigned set)
{
    struct memory_algorithm total = {0};
    for (unsigned i = 0; i < ALGORITHM_COUNT; i++) {
        if (memory_algorithm_is_in(set, i)) {
            total.sweeps += memory_algorithms[i]->sweeps;
            total.rests += memory_algorithms[i]->rests;
        }
    }
    return total;
}
