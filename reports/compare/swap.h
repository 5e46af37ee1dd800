#ifndef REPORTS_COMPARE_SWAP_H
#define REPORTS_COMPARE_SWAP_H

#include "reports/compare/runs.h"

enum {
    SWAP_RUN_LIMIT = 32
};

/* Whether one machine had memory errors, or a failing drive was moved or replaced. */
bool runs_are_a_swap_test(const struct run_list *runs);

#endif
