/* What a step has tested and what it has not, over all of its attempts. */
#ifndef CHECKS_MEMORY_COVERAGE_H
#define CHECKS_MEMORY_COVERAGE_H

#include "checks/memory/tester.h"

struct memory_coverage {
    uint64_t tested_bytes;
    bool got_whole_size;
    unsigned completed; /* the algorithms that every thread has run to their end */
    uint64_t passes, miscompares;
};

/* That of the workers before a resume; zeros if there were none. */
struct memory_coverage memory_coverage_recall(struct step *step);
void memory_coverage_store(struct step *step, const struct memory_coverage *coverage);
struct memory_coverage memory_coverage_join(const struct memory_coverage *earlier,
                                            const struct memory_coverage *own);

void memory_coverage_measure(const struct memory_job *job, const struct memory_coverage *coverage);
/* For a step that has come to its end. */
void memory_coverage_list_gaps(const struct memory_job *job,
                               const struct memory_coverage *coverage);

#endif
