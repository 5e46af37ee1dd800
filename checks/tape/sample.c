#include "checks/tape/sample.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "checks/tape/findings.h"
#include "checks/tape/verify.h"
#include "lib/clock.h"
#include "lib/units.h"

#define LABEL_BYTES STAMP_UNIT
/* Reading gives up at this many times the writing's time, plus a grace: it could take days. */
#define READ_TIME_FACTOR 4
#define READ_GRACE_SECONDS 120

/* The functions that take one return false once they have set `sample.end`. */
struct work {
    struct tape_session *session;
    struct step *step;
    struct tape *drive;
    struct tape_sample sample;
    uint8_t *block;
    uint64_t address; /* the bytes between the start of the tape and the head */
    struct error *error;
};

double tape_rate(struct tape_transfer transfer)
{
    return transfer.seconds > 0 ? (double)transfer.bytes / transfer.seconds : 0;
}

static bool end_as(struct work *work, enum tape_sample_end end)
{
    work->sample.end = end;
    return false;
}

static bool end_at_fault(struct work *work, enum tape_finding which, const char *what)
{
    json_t *details = json_object();
    put_count(details, "block_size_bytes", work->sample.block_bytes);
    put_hex(details, "address", work->address);
    step_finding(work->step, tape_finding(which, details),
                 "at byte %" PRIu64 " of the tape, with %s blocks: %s", work->address,
                 format_size(work->sample.block_bytes).text, what);
    return end_as(work, TAPE_SAMPLE_FAULT);
}

static bool succeeded(struct work *work, enum tape_result result)
{
    if (result == TAPE_IO_ERROR) {
        return end_at_fault(work, TAPE_FINDING_IO_ERROR, work->error->message);
    }
    if (result == TAPE_FULL) {
        error_format(work->error, 0, "the tape has no room for one block of %s",
                     format_size(work->sample.block_bytes).text);
    }
    return result == TAPE_OK || end_as(work, TAPE_SAMPLE_CUT_SHORT);
}

static bool is_not_stopping(struct work *work)
{
    if (!step_stopping(work->step)) {
        return true;
    }
    error_format(work->error, 0, "the step was stopped");
    return end_as(work, TAPE_SAMPLE_CUT_SHORT);
}

static struct stamp stamp_here(const struct work *work)
{
    return step_stamp(work->step, work->session->pass, work->address);
}

static void measure_totals(struct tape_session *session)
{
    session->measured = clock_seconds();
    step_measure(session->step, "seconds", session->measured - session->started);
    step_measure_count(session->step, "bytes_written", session->bytes[TAPE_WRITING]);
    step_measure_count(session->step, "bytes_read", session->bytes[TAPE_READING]);
}

static void count_block(struct work *work, enum tape_direction direction, const char *phase)
{
    struct tape_session *session = work->session;
    work->sample.moved[direction].bytes += work->sample.block_bytes;
    session->bytes[direction] += work->sample.block_bytes;
    if (clock_seconds() - session->measured >= 1) {
        measure_totals(session);
    }
    step_progress(work->step, phase, session->fraction,
                  session->bytes[TAPE_WRITING] + session->bytes[TAPE_READING]);
}

static bool rewind_tape(struct work *work)
{
    bool ok = is_not_stopping(work) && succeeded(work, os_tape_rewind(work->drive, work->error));
    work->address = 0;
    return ok;
}

static enum tape_result write_block(struct work *work, size_t size, double *own_seconds)
{
    double started = clock_seconds();
    stamp_fill(work->block, size, stamp_here(work));
    *own_seconds += clock_seconds() - started;
    enum tape_result result = os_tape_write(work->drive, work->block, size, work->error);
    work->address += result == TAPE_OK ? size : 0;
    return result;
}

static bool write_label(struct work *work)
{
    return succeeded(work, write_block(work, LABEL_BYTES, &(double){0})) &&
           succeeded(work, os_tape_write_filemark(work->drive, work->error));
}

static bool write_data(struct work *work, struct tape_bounds bounds)
{
    struct tape_transfer *written = &work->sample.moved[TAPE_WRITING];
    struct phrase phase = phrase_printf("writing %s blocks", format_size(bounds.block_bytes).text);
    double started = clock_seconds();
    enum tape_result result = TAPE_OK;
    while ((result = write_block(work, bounds.block_bytes, &written->own_seconds)) == TAPE_OK) {
        count_block(work, TAPE_WRITING, phase.text);
        written->seconds = clock_seconds() - started;
        if (written->bytes + bounds.block_bytes > bounds.bytes ||
            written->seconds >= bounds.seconds || step_stopping(work->step)) {
            break;
        }
    }
    if (result == TAPE_SIZE_REFUSED && written->bytes == 0) {
        return end_as(work, TAPE_SAMPLE_LIMIT);
    }
    work->sample.reached_end = result == TAPE_FULL && written->bytes > 0;
    if (!work->sample.reached_end && !succeeded(work, result)) {
        return false;
    }
    /* The drive buffers writes. Only the filemark forces them onto the tape, so it is timed. */
    double flush_started = clock_seconds();
    result = os_tape_write_filemark(work->drive, work->error);
    work->sample.filemark_seconds = clock_seconds() - flush_started;
    written->seconds = clock_seconds() - started;
    return succeeded(work, result);
}

/* `size` is that of the block which was written here, or 0 for a filemark. */
static bool read_next(struct work *work, size_t size, double *own_seconds)
{
    struct tape_reading reading = {.block = work->block};
    reading.result = os_tape_read(work->drive, work->block, size > 0 ? size : LABEL_BYTES,
                                  &reading.length, work->error);
    if (reading.result >= TAPE_SIZE_REFUSED) {
        return succeeded(work, reading.result);
    }
    double started = clock_seconds();
    struct phrase difference;
    bool right = tape_verify(&reading, size, stamp_here(work), &difference);
    *own_seconds += clock_seconds() - started;
    if (!right) {
        return end_at_fault(work, TAPE_FINDING_CORRUPT, difference.text);
    }
    work->address += size;
    return true;
}

static bool read_label(struct work *work)
{
    /* A read that moves nothing must not find the last write's data still in the buffer. */
    memset(work->block, 0, work->sample.block_bytes);
    return read_next(work, LABEL_BYTES, &(double){0}) && read_next(work, 0, &(double){0});
}

static bool read_data(struct work *work)
{
    const struct tape_transfer *written = &work->sample.moved[TAPE_WRITING];
    struct tape_transfer *read = &work->sample.moved[TAPE_READING];
    size_t size = work->sample.block_bytes;
    struct phrase phase = phrase_printf("verifying %s blocks", format_size(size).text);
    double started = clock_seconds();
    while (read->bytes < written->bytes) {
        if (read->seconds > READ_TIME_FACTOR * written->seconds + READ_GRACE_SECONDS) {
            step_not_tested(work->step, "part of the data written to tape",
                            "reading ran at %s and writing at %s, so reading was ended early",
                            format_rate(tape_rate(*read)).text,
                            format_rate(tape_rate(*written)).text);
            return true;
        }
        if (!is_not_stopping(work) || !read_next(work, size, &read->own_seconds)) {
            return false;
        }
        count_block(work, TAPE_READING, phase.text);
        read->seconds = clock_seconds() - started;
    }
    return read_next(work, 0, &(double){0});
}

struct tape_sample tape_take_sample(struct tape_session *session, struct tape_bounds bounds,
                                    struct error *error)
{
    struct work work = {
        .session = session,
        .step = session->step,
        .drive = session->tape.drive,
        .sample = {.block_bytes = bounds.block_bytes, .end = TAPE_SAMPLE_VERIFIED},
        .block = must_alloc_aligned(bounds.block_bytes),
        .error = error,
    };
    bool verified = write_label(&work) && write_data(&work, bounds) && rewind_tape(&work) &&
                    read_label(&work) && read_data(&work);
    if (verified || work.sample.end == TAPE_SAMPLE_LIMIT) {
        rewind_tape(&work);
    }
    free(work.block);
    session->pass++;
    measure_totals(session);
    return work.sample;
}
