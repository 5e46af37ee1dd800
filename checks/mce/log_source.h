/* The live kernel log as a source of events. */
#ifndef CHECKS_MCE_LOG_SOURCE_H
#define CHECKS_MCE_LOG_SOURCE_H

#include "checks/mce/classify.h"
#include "checks/mce/excerpt.h"
#include "lib/os/kernel_log.h"

struct log_source {
    struct kernel_log *log;
    struct classifier *classifier;
    struct kernel_record ahead; /* read, but beyond the end that was asked for */
    bool has_ahead;
    uint64_t next_sequence;
    uint64_t lost;         /* records that were overwritten before they were read */
    double latest;         /* when the last relevant line was logged, on the log's clock */
    double latest_read_at; /* and when it was read, on ours */
};

/* Close it even after a failure. */
bool log_source_open(struct log_source *source, struct event_sink sink, struct error *error);
/*
 * Reads what is there, up to but not including the record numbered `end`, or UINT64_MAX. Relevant
 * lines go to `excerpt`, which may be NULL.
 */
bool log_source_read(struct log_source *source, uint64_t end, struct excerpt *excerpt,
                     struct error *error);
/* On the log's clock: every event from before this moment has been delivered. */
double log_source_settled(const struct log_source *source);
void log_source_close(struct log_source *source);

#endif
