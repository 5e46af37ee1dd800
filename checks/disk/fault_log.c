#include "checks/disk/fault_log.h"

#include <math.h>

#include "lib/clock.h"

/* The wait doubles, so that one endless range is a handful of findings, of which the first is
 * prompt. */
#define FIRST_HOLD_SECONDS 2.0
#define LONGEST_HOLD_SECONDS 600.0

void fault_log_open(struct fault_log *log, struct step *step, uint64_t sector_bytes)
{
    *log = (struct fault_log){
        .step = step,
        .sector_bytes = sector_bytes,
        .hold = FIRST_HOLD_SECONDS,
    };
}

void fault_log_close(struct fault_log *log)
{
    fault_log_flush(log);
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        sector_set_free(&log->known[kind]);
    }
}

void fault_log_flush(struct fault_log *log)
{
    for (size_t i = 0; i < log->growing_count; i++) {
        fault_report(log->step, &log->growing[i], log->sector_bytes);
    }
    log->growing_count = 0;
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        if (log->counts[kind] > 0) {
            step_measure_count(log->step, fault_count_name(kind), log->counts[kind]);
        }
    }
}

void fault_log_poll(struct fault_log *log)
{
    if (log->growing_count > 0 && clock_seconds() >= log->due) {
        fault_log_flush(log);
        log->hold = fmin(2 * log->hold, LONGEST_HOLD_SECONDS);
    }
}

static bool continues(const struct fault *lower, const struct fault *upper)
{
    return lower->sectors.lba + lower->sectors.count == upper->sectors.lba &&
           lower->kind == upper->kind && lower->retry == upper->retry &&
           lower->error == upper->error;
}

/* A merged range keeps the description of its lowest sector. */
static void grow(struct fault_log *log, struct fault fault)
{
    bool was_empty = log->growing_count == 0;
    size_t kept = 0;
    for (size_t i = 0; i < log->growing_count; i++) {
        struct fault *other = &log->growing[i];
        if (continues(other, &fault)) {
            other->sectors.count += fault.sectors.count;
            fault = *other;
        } else if (continues(&fault, other)) {
            fault.sectors.count += other->sectors.count;
        } else {
            log->growing[kept++] = *other;
        }
    }
    log->growing_count = kept;
    if (kept == COUNT_OF(log->growing)) {
        fault_log_flush(log);
    }
    if (was_empty) {
        log->due = clock_seconds() + log->hold;
    }
    log->growing[log->growing_count++] = fault;
}

void fault_log_add(struct fault_log *log, struct fault fault)
{
    struct sectors all = fault.sectors;
    for (uint64_t lba = all.lba; lba < all.lba + all.count; lba++) {
        if (sector_set_add(&log->known[fault.kind], lba)) {
            log->counts[fault.kind]++;
            fault.sectors = (struct sectors){lba, 1};
            grow(log, fault);
        }
    }
}

bool fault_log_is_full(const struct fault_log *log)
{
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        if (log->known[kind].overflowed) {
            return true;
        }
    }
    return false;
}
