/* Runs one self-test to its end. */
#ifndef CHECKS_SMART_SELF_TEST_H
#define CHECKS_SMART_SELF_TEST_H

#include "checks/smart/drive.h"

/* For a drive that gives no estimate of its own. */
double self_test_guess_seconds(enum self_test_kind kind, const struct target *target);

struct self_test_end {
    struct self_test_entry entry; /* passed or failed */
    struct self_test_log log;     /* as it was then */
};

/*
 * Runs the step's test, after any that is already running. False unless the drive logged that it
 * passed or failed. A stop or the time limit aborts it; another program's test is never aborted.
 */
bool self_test_run(const struct smart_drive *drive, struct self_test_end *end, struct error *error);

#endif
