/* How much was moved, and how fast: in all, by request, and by place on the surface. */
#ifndef CHECKS_DISK_TRAFFIC_H
#define CHECKS_DISK_TRAFFIC_H

#include "checks/disk/route.h"
#include "checks/step.h"

#define TRAFFIC_ZONES 100U

struct pace {
    uint64_t bytes;
    double seconds;
};

/* Reads, or writes. */
struct traffic {
    const char *name; /* begins the names of its measurements */
    uint64_t zone_bytes;
    uint64_t bytes; /* of every request that succeeded, retries included */
    struct histogram latency;
    struct pace total; /* of the sweeps */
    struct pace zones[TRAFFIC_ZONES];
};

void traffic_open(struct traffic *traffic, const char *name, uint64_t size, uint64_t block);
/* `seconds` is the time by which this block lengthened its sweep. */
void traffic_add_block(struct traffic *traffic, struct extent block, double seconds);

/* Bytes a second; NaN before anything was moved. */
double pace_rate(struct pace pace);
/* The latencies, and the rate across the surface. Too bulky to journal every minute. */
void traffic_measure_curves(const struct traffic *traffic, struct step *step);

#endif
