/*
 * Turns bad sectors into findings: neighbours are merged into ranges, and a sector is reported and
 * counted once for each kind of fault, however many passes meet it.
 */
#ifndef CHECKS_DISK_FAULT_LOG_H
#define CHECKS_DISK_FAULT_LOG_H

#include "checks/disk/fault.h"
#include "checks/disk/sector_set.h"

struct fault_log {
    struct step *step;
    uint64_t sector_bytes;
    struct sector_set known[FAULT_KINDS];
    uint64_t counts[FAULT_KINDS];
    struct fault growing[64]; /* not reported yet */
    size_t growing_count;
    double due;  /* when they will be, by clock_seconds() */
    double hold; /* how long the next ones may wait */
};

void fault_log_open(struct fault_log *log, struct step *step, uint64_t sector_bytes);
/* Reports what is left. */
void fault_log_close(struct fault_log *log);

void fault_log_add(struct fault_log *log, struct fault fault);
/* Reports the ranges that are growing, and measures the counts. */
void fault_log_flush(struct fault_log *log);
/* Call it often: it flushes when ranges have waited long enough, so that a crash loses little. */
void fault_log_poll(struct fault_log *log);

/* Whether there are too many ranges to remember, so that another sweep could count some twice. */
bool fault_log_is_full(const struct fault_log *log);

#endif
