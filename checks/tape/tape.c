#include <math.h>

#include "checks/tape/findings.h"
#include "checks/tape/lto.h"
#include "checks/tape/sweep.h"
#include "lib/clock.h"
#include "lib/units.h"

#define SHORTEST_JUDGED_STREAM_SECONDS 60.0
/* For the estimate alone. */
#define ASSUMED_RATE 140e6
#define ASSUMED_REWINDS_SECONDS 30.0

static const struct option_spec tape_options[] = {
    OPTION_SIZES(struct tape_config, block_sizes,
                 "512B, 16KiB, 32KiB, 64KiB, 128KiB, 256KiB, 512KiB, 1MiB, 2MiB, 4MiB",
                 .help = "Block sizes to write and read back", .min = "512B", .max = "16MiB",
                 .multiple_of = STAMP_UNIT),
    OPTION_SIZE(struct tape_config, bytes_per_size, "8GiB",
                .help = "Most data written at each block size", .min = "512B"),
    OPTION_DURATION(struct tape_config, time_per_size, "20s",
                    .help = "Longest time spent writing at each block size", .min = "100ms"),
    OPTION_RATE(struct tape_config, min_write_rate, "auto", .zero = "auto",
                .help = "Slowest write rate that passes, at the best block size; auto goes by the "
                        "cartridge's LTO generation"),
    OPTION_RATE(struct tape_config, min_read_rate, "auto", .zero = "auto",
                .help = "Slowest read rate that passes, at the best block size; auto goes by the "
                        "cartridge's LTO generation"),
};

static void plan(const void *options, const struct target *target, double duration,
                 struct step_plan *result)
{
    (void)target;
    const struct tape_config *config = options;
    double writing = fmin(config->time_per_size, (double)config->bytes_per_size / ASSUMED_RATE);
    size_t count = config->block_sizes.count;
    result->writes = true;
    result->seconds = (double)count * (2 * writing + ASSUMED_REWINDS_SECONDS);
    TEXT_FORMAT(result->note, "overwrites the loaded cartridge at %zu block size%s%s", count,
                count == 1 ? "" : "s", duration > 0 ? ", then streams at the best one" : "");
}

static enum outcome probe(struct step *step, struct error *error)
{
    struct tape_status status;
    enum outcome outcome = gate_probe_tape(step, &status, error);
    if (outcome == OUTCOME_DONE) {
        tape_list_missing_floors(step, status.density);
    }
    return outcome;
}

static void report_drive(struct step *step, const struct tape_status *status)
{
    const struct lto_generation *generation = lto_generation_of(status->density);
    step_measure_text(step, "density", phrase_printf("0x%02x", status->density).text);
    if (generation != NULL) {
        step_measure_text(step, "generation", generation->name);
    }
    if (status->cartridge[0] != '\0') {
        step_measure_text(step, "cartridge", status->cartridge);
    }
    if (status->max_block_bytes > 0) {
        step_measure_count(step, "drive_max_block_bytes", status->max_block_bytes);
    }
    tape_list_missing_floors(step, status->density);
}

static enum outcome exercise(struct tape_session *session, struct error *error)
{
    struct step *step = session->step;
    uint8_t density = session->tape.status.density;
    struct tape_samples sweep = {0};
    enum tape_speed speed = TAPE_SPEED_NOT_FAULTED;
    enum tape_sample_end end = tape_sweep(session, &sweep, error);
    if (end == TAPE_SAMPLE_VERIFIED) {
        speed = tape_judge_speed(step, density, &sweep, "at its best");
    }
    if (end == TAPE_SAMPLE_VERIFIED && speed != TAPE_SPEED_TOO_SLOW && step_goes_on(step)) {
        struct tape_samples stream = {.count = 1};
        end = tape_stream(session, tape_best_sample(&sweep, TAPE_WRITING), stream.items, error);
        /* A few seconds left over from the sweep would time little but the starts and stops. */
        if (end == TAPE_SAMPLE_VERIFIED &&
            stream.items[0].moved[TAPE_WRITING].seconds >= SHORTEST_JUDGED_STREAM_SECONDS) {
            enum tape_speed streaming = tape_judge_speed(step, density, &stream, "while streaming");
            speed = MIN_OF(speed, streaming); /* either can show that a given floor is reached */
        }
    }
    if (end == TAPE_SAMPLE_VERIFIED && speed == TAPE_SPEED_UNPROVEN) {
        return step_ends(OUTCOME_INCOMPLETE, error,
                         "this machine was too busy to show that the drive reaches the given rate");
    }
    return end == TAPE_SAMPLE_VERIFIED || end == TAPE_SAMPLE_FAULT ? OUTCOME_DONE
                                                                   : OUTCOME_INCOMPLETE;
}

/* Restores the block mode, and closes. An earlier reason for the outcome stands. */
static enum outcome release(const struct tape_session *session, enum outcome outcome,
                            struct error *error)
{
    const struct open_tape *tape = &session->tape;
    uint32_t fixed = tape->status.fixed_block_bytes;
    struct error problem;
    if (fixed != 0 && !os_tape_set_fixed_block(tape->drive, fixed, &problem) &&
        outcome == OUTCOME_DONE) {
        outcome = step_ends(OUTCOME_INCOMPLETE, error, "the drive's fixed block size was %u: %s",
                            fixed, problem.message);
    }
    enum tape_result closed = os_tape_close(tape->drive, &problem);
    /* Whatever cut the step short, such as a cartridge taken out, may fail the close as well. */
    if (closed == TAPE_OK || outcome != OUTCOME_DONE) {
        return outcome;
    }
    if (closed != TAPE_IO_ERROR) {
        return step_ends(OUTCOME_INCOMPLETE, error, "%s", problem.message);
    }
    step_finding(session->step, tape_finding(TAPE_FINDING_IO_ERROR, NULL), "%s", problem.message);
    return OUTCOME_DONE;
}

static enum outcome run(struct step *step, struct error *error)
{
    struct tape_session session = {.step = step};
    enum outcome outcome = gate_open_tape(step, &session.tape, error);
    if (outcome != OUTCOME_DONE) {
        return outcome;
    }
    report_drive(step, &session.tape.status);
    /* Even if it is the mode already: a driver may apply a default of its own at the first write.
     */
    if (os_tape_set_fixed_block(session.tape.drive, 0, error)) {
        session.started = clock_seconds();
        outcome = exercise(&session, error);
    } else {
        error_prefix(error, "the test needs variable-length blocks");
        outcome = OUTCOME_INCOMPLETE;
    }
    return release(&session, outcome, error);
}

const struct check tape_check = {
    .name = "tape",
    .summary = "Write, verify and time a tape over a sweep of block sizes",
    .subject = "tape drives",
    .target = TARGET_TAPE,
    .load = true,
    .options = OPTION_TABLE(struct tape_config, tape_options, ),
    .findings = &tape_findings,
    .plan = plan,
    .probe = probe,
    .run = run,
};
