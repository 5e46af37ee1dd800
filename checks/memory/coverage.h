/* What a step has tested and what it has not, over all of its attempts. */
#ifndef CHECKS_MEMORY_COVERAGE_H
#define CHECKS_MEMORY_COVERAGE_H

#include "checks/memory/tester.h"

struct coverage {
    uint64_t tested_bytes;
    bool got_whole_size;
    unsigned completed; /* the algorithms that every thread has run to their end */
    uint64_t passes, miscompares;
};

/* That of the workers before a resume; zeros if there were none. */
struct coverage coverage_recall(struct step *step);
void coverage_store(struct step *step, const struct coverage *coverage);
struct coverage coverage_join(const struct coverage *earlier, const struct coverage *own);

void coverage_measure(const struct memory_job *job, const struct coverage *coverage);
/* For a step that has come to its end. */
void coverage_list_gaps(const struct memory_job *job, const struct coverage *coverage);

#endif
