/* What a machine ran with: its software, its firmware and the speeds of its links. */
#ifndef REPORTS_COMPARE_TRAITS_H
#define REPORTS_COMPARE_TRAITS_H

#include "reports/compare/runs.h"

/*
 * An object by a name that is the same in every run of one machine: "disk ZL2ABCDE firmware". Each
 * has a `value` as text, the `part` that has it, and, if like parts of other machines should agree
 * in it, a `family`: "ST18000NM000J firmware".
 */
json_t *run_traits(const struct compared_run *run) NEVER_NULL;

#endif
