/* When each request completes. Times are seconds on the monotonic clock. Not thread-safe. */
#ifndef FAULTY_DISK_TIMING_H
#define FAULTY_DISK_TIMING_H

#include "medium.h"

struct timing {
    uint64_t disk_size;
    double started_at;
    double busy_until; /* Transfers take turns, so a deeper queue gains no throughput. */
};

double timing_now(void);

/* Books the request's turn and returns the time at which it may complete. */
double timing_schedule(struct timing *timing, struct strikes strikes, struct range range);

/* Safe to call from any thread. */
void timing_wait_until(double time);

#endif
