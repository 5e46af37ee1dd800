/* How the memory under test is spread over NUMA nodes, from a sample of its pages. */
#ifndef CHECKS_MEMORY_NODES_H
#define CHECKS_MEMORY_NODES_H

#include "checks/memory/region.h"
#include "checks/step.h"
#include "lib/os/memory.h"

/* Starts as zeros. Shared by all threads. */
struct node_survey {
    _Atomic uint64_t bytes[MEMORY_NODE_LIMIT];
    _Atomic uint64_t local_bytes; /* on the node of the thread that tests them */
};

/* Call it in the region's own thread, once the region is claimed. */
void node_survey_add(struct node_survey *survey, const struct region *region);
/* Says nothing on a machine with one node. */
void node_survey_tell(const struct node_survey *survey, struct step *step);

#endif
