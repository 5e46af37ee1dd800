/* Makes one event of the reports that several layers give of one error. Pure. */
#ifndef CHECKS_MCE_MERGE_H
#define CHECKS_MCE_MERGE_H

#include "checks/mce/event.h"

/* Reports that lie further apart are of different errors. */
#define MERGE_WINDOW_SECONDS 2.0

struct incident {
    struct event event;
    unsigned layers;     /* one bit for each that reported it */
    struct phrase label; /* EDAC's, once it has reported it */
};

/* Start from {.sink = ...}. A notice reaches the sink only if no other report explains it. */
struct merger {
    struct event_sink sink;
    struct incident waiting[64];
    size_t count;
};

void merger_add(struct merger *merger, const struct event *event);
/* Passes on what no report from `now` on can join. INFINITY passes on everything. */
void merger_advance(struct merger *merger, double now);

#endif
