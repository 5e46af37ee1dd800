#include "checks/tape/sweep.h"

#include <math.h>

#include "checks/tape/findings.h"
#include "lib/units.h"

/* Long rounds spare the start of the tape; a bound keeps unverified data from piling up. */
#define LONGEST_ROUND_SECONDS 1800.0
#define SHORTEST_ROUND_SECONDS 1.0
/* No healthy drive takes this long to empty its buffer. */
#define SLOW_FILEMARK_SECONDS 30.0

static const char *result_of(const struct tape_sample *sample)
{
    static const char *const results[] = {
        [TAPE_SAMPLE_VERIFIED] = "verified",
        [TAPE_SAMPLE_LIMIT] = "limit found",
        [TAPE_SAMPLE_FAULT] = "failed",
        [TAPE_SAMPLE_CUT_SHORT] = "cut short",
    };
    return sample->end == TAPE_SAMPLE_VERIFIED && sample->reached_end
               ? "verified to the end of the tape"
               : results[sample->end];
}

static void report_sweep(struct step *step, const struct tape_samples *samples)
{
    json_t *rows = json_array();
    size_t largest = 0;
    for (size_t i = 0; i < samples->count; i++) {
        const struct tape_sample *sample = &samples->items[i];
        json_t *row = append(rows, json_object());
        put_count(row, "block_size_bytes", sample->block_bytes);
        put_text(row, "result", result_of(sample));
        if (sample->end == TAPE_SAMPLE_VERIFIED) {
            put_count(row, "sample_bytes", sample->moved[TAPE_WRITING].bytes);
            put_real(row, "write_bytes_per_second", tape_rate(sample->moved[TAPE_WRITING]));
            put_real(row, "read_bytes_per_second", tape_rate(sample->moved[TAPE_READING]));
            largest = MAX_OF(largest, sample->block_bytes);
        }
    }
    step_table(step, "Block sizes", rows);
    if (largest > 0) {
        const struct tape_sample *writing = tape_best_sample(samples, TAPE_WRITING);
        const struct tape_sample *reading = tape_best_sample(samples, TAPE_READING);
        step_measure_count(step, "largest_verified_block_bytes", largest);
        step_measure_count(step, "best_write_block_bytes", writing->block_bytes);
        step_measure_count(step, "best_read_block_bytes", reading->block_bytes);
        step_measure(step, "write_bytes_per_second", tape_rate(writing->moved[TAPE_WRITING]));
        step_measure(step, "read_bytes_per_second", tape_rate(reading->moved[TAPE_READING]));
    }
}

struct sweep {
    struct tape_session *session;
    struct tape_bounds bounds;
    uint64_t smallest_size;
    uint64_t
        largest_size; /* the drive's limit at first, and lower once the system refuses a size */
    bool limit_reported;
};

static void report_limit(struct sweep *sweep, size_t size, const char *reason)
{
    if (!sweep->limit_reported) {
        json_t *details = json_object();
        put_count(details, "block_size_bytes", size);
        step_finding(sweep->session->step, tape_finding(TAPE_FINDING_BLOCK_LIMIT, details),
                     "limit found at %s blocks: %s", format_size(size).text, reason);
    }
    sweep->limit_reported = true;
}

static struct tape_sample sample_size(struct sweep *sweep, size_t size, struct error *error)
{
    if (size < sweep->smallest_size || size > sweep->largest_size) {
        bool small = size < sweep->smallest_size;
        struct phrase limit = format_size(small ? sweep->smallest_size : sweep->largest_size);
        report_limit(
            sweep, size,
            phrase_printf("the drive takes at %s %s", small ? "least" : "most", limit.text).text);
        return (struct tape_sample){.block_bytes = size, .end = TAPE_SAMPLE_LIMIT};
    }
    sweep->bounds.block_bytes = size;
    struct tape_sample sample = tape_take_sample(sweep->session, sweep->bounds, error);
    if (sample.end == TAPE_SAMPLE_LIMIT) {
        error_prefix(error, "the driver or the controller refuses them");
        report_limit(sweep, size, error->message);
        sweep->largest_size = size - 1;
    }
    /* A slow drive's buffer takes minutes' worth of data at once, which only bytes can bound. */
    const struct tape_config *config = step_config(sweep->session->step);
    if (sample.filemark_seconds > fmax(config->time_per_size, SLOW_FILEMARK_SECONDS)) {
        double bytes = tape_rate(sample.moved[TAPE_WRITING]) * config->time_per_size;
        sweep->bounds.bytes = MIN_OF(sweep->bounds.bytes, (uint64_t)bytes);
    }
    return sample;
}

enum tape_sample_end tape_sweep(struct tape_session *session, struct tape_samples *samples,
                                struct error *error)
{
    struct step *step = session->step;
    const struct tape_config *config = step_config(step);
    const struct size_list *sizes = &config->block_sizes;
    const struct tape_status *status = &session->tape.status;
    struct sweep sweep = {
        .session = session,
        .bounds.bytes = config->bytes_per_size,
        .smallest_size = status->min_block_bytes,
        .largest_size = status->max_block_bytes > 0 ? status->max_block_bytes : UINT64_MAX,
    };
    for (size_t i = 0; i < sizes->count; i++) {
        if (step_time_left(step) <= 0 && tape_best_sample(samples, TAPE_WRITING) != NULL) {
            step_not_tested(step, "some tape block sizes", "the stage ended after %zu of %zu", i,
                            sizes->count);
            break;
        }
        double share = step_time_left(step) / (double)(TAPE_DIRECTIONS * (sizes->count - i));
        sweep.bounds.seconds = fmin(config->time_per_size, share);
        session->fraction = (double)i / (double)sizes->count;
        struct tape_sample sample = sample_size(&sweep, (size_t)sizes->sizes[i], error);
        samples->items[samples->count++] = sample;
        report_sweep(step, samples);
        if (sample.end == TAPE_SAMPLE_FAULT || sample.end == TAPE_SAMPLE_CUT_SHORT) {
            return sample.end;
        }
    }
    if (tape_best_sample(samples, TAPE_WRITING) == NULL) {
        error_format(error, 0, "every size in block_sizes is beyond the limits of this drive");
        return TAPE_SAMPLE_LIMIT;
    }
    return TAPE_SAMPLE_VERIFIED;
}

static void add_round(struct tape_sample *total, const struct tape_sample *round)
{
    for (enum tape_direction direction = 0; direction < TAPE_DIRECTIONS; direction++) {
        total->moved[direction].bytes += round->moved[direction].bytes;
        total->moved[direction].seconds += round->moved[direction].seconds;
        total->moved[direction].own_seconds += round->moved[direction].own_seconds;
    }
}

enum tape_sample_end tape_stream(struct tape_session *session, const struct tape_sample *model,
                                 struct tape_sample *total, struct error *error)
{
    struct step *step = session->step;
    double write_rate = tape_rate(model->moved[TAPE_WRITING]);
    double read_rate = tape_rate(model->moved[TAPE_READING]);
    /* The rest of the time goes to reading back, so that the last round ends with the stage. */
    double writing_share = read_rate / (read_rate + write_rate);
    *total = (struct tape_sample){.block_bytes = model->block_bytes, .end = TAPE_SAMPLE_VERIFIED};
    for (uint64_t rounds = 1; step_goes_on(step); rounds++) {
        double seconds = fmin(step_time_left(step) * writing_share, LONGEST_ROUND_SECONDS);
        struct tape_bounds bounds = {model->block_bytes, UINT64_MAX,
                                     fmax(seconds, SHORTEST_ROUND_SECONDS)};
        struct tape_sample round = tape_take_sample(session, bounds, error);
        if (round.end != TAPE_SAMPLE_VERIFIED) {
            return round.end;
        }
        add_round(total, &round);
        step_measure_count(step, "rounds", rounds);
        step_measure(step, "stream_write_bytes_per_second", tape_rate(total->moved[TAPE_WRITING]));
        step_measure(step, "stream_read_bytes_per_second", tape_rate(total->moved[TAPE_READING]));
    }
    return TAPE_SAMPLE_VERIFIED;
}
