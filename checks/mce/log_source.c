#include "checks/mce/log_source.h"

#include "lib/clock.h"

/* More than the kernel keeps, so it ends a read only in a flood that would never let it end. */
#define MAX_RECORDS_AT_ONCE 2000000
/* The lines of one report follow each other faster than this, even on a serial console. */
#define QUIET_SECONDS 0.5

bool log_source_open(struct log_source *source, struct event_sink sink, struct error *error)
{
    *source = (struct log_source){
        .log = os_kernel_log_open(error),
        .classifier = classifier_create(sink),
    };
    return source->log != NULL;
}

static void take_record(struct log_source *source, const struct kernel_record *record,
                        struct excerpt *excerpt)
{
    if (record->from_kernel && classifier_feed(source->classifier, record->text, record->seconds)) {
        source->latest = record->seconds;
        source->latest_read_at = clock_seconds();
        if (excerpt != NULL) {
            excerpt_add(excerpt, record->seconds, record->text);
        }
    }
}

/* Skips a gap in the sequence, but not beyond `end`, since losses after it are another period's. */
static void count_losses(struct log_source *source, uint64_t end)
{
    uint64_t resumes_at = MIN_OF(source->ahead.sequence, end);
    if (resumes_at > source->next_sequence) {
        source->lost += resumes_at - source->next_sequence;
        source->next_sequence = resumes_at;
    }
}

bool log_source_read(struct log_source *source, uint64_t end, struct excerpt *excerpt,
                     struct error *error)
{
    for (size_t i = 0; i < MAX_RECORDS_AT_ONCE; i++) {
        if (!source->has_ahead) {
            enum kernel_log_result result = os_kernel_log_read(source->log, &source->ahead, error);
            if (result == KERNEL_LOG_FAILED) {
                return false;
            }
            if (result == KERNEL_LOG_CAUGHT_UP) {
                break;
            }
        }
        count_losses(source, end);
        source->has_ahead = source->ahead.sequence >= end;
        if (source->has_ahead) {
            break;
        }
        source->next_sequence = source->ahead.sequence + 1;
        take_record(source, &source->ahead, excerpt);
    }
    if (clock_seconds() - source->latest_read_at > QUIET_SECONDS) {
        classifier_flush(source->classifier);
    }
    return true;
}

double log_source_settled(const struct log_source *source)
{
    return source->latest + (clock_seconds() - source->latest_read_at) - 2 * QUIET_SECONDS;
}

void log_source_close(struct log_source *source)
{
    os_kernel_log_close(source->log);
    classifier_destroy(source->classifier);
}
