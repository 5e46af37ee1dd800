/*
 * A synthetic tape drive behind lib/os/tape.h, and a clock that moves only as that drive works.
 * Include it once in a test program: its definitions take the place of the library's.
 */
#ifndef TESTS_UNIT_TAPE_STAND_IN_H
#define TESTS_UNIT_TAPE_STAND_IN_H

#include <errno.h>
#include <stdlib.h>

#include "lib/clock.h"
#include "lib/os/tape.h"
#include "lib/units.h"
#include "tests/unit/support/unit.h"

extern const struct check tape_check;

struct record {
    uint8_t *bytes;
    size_t size; /* 0 for a filemark */
};

static struct tape {
    struct record *records;
    size_t count, head;
    uint64_t used, buffered;

    const char *serial;
    struct tape_status status;
    uint64_t capacity, driver_limit;
    double write_rate, read_rate, filemark_seconds;
    bool has_endless_buffer; /* writes take no time, and the filemark takes it all */
    int open_error;
    enum tape_result peek_error, close_error;
    /* Each runs before its operation, which gives the hook's result if that is not TAPE_OK. */
    enum tape_result (*before_write)(void), (*before_filemark)(void), (*before_read)(void);

    bool open, writable;
    unsigned opens_for_writing, writes;
    size_t largest_attempt;
} drive;

static double now;

double clock_seconds(void)
{
    return now;
}

void clock_sleep(double seconds)
{
    now += seconds;
}

static void erase_from(size_t index)
{
    for (; drive.count > index; drive.count--) {
        drive.used -= drive.records[drive.count - 1].size;
        free(drive.records[drive.count - 1].bytes);
    }
    drive.head = index;
}

static void add_record(const void *bytes, size_t size)
{
    erase_from(drive.head);
    drive.records = must_resize(drive.records, drive.count + 1, sizeof *drive.records);
    drive.records[drive.count++] =
        (struct record){memcpy(must_alloc(1, size + 1), bytes, size), size};
    drive.head = drive.count;
    drive.used += size;
}

/* A healthy drive with a blank cartridge of an unknown format. */
static int new_drive(void **state)
{
    (void)state;
    erase_from(0);
    free(drive.records);
    drive = (struct tape){.serial = "TAPE1",
                          .capacity = 8 * MIB,
                          .driver_limit = UINT64_MAX,
                          .write_rate = 120e6,
                          .read_rate = 120e6};
    return 0;
}

static struct step_setup consenting_setup(void)
{
    return (struct step_setup){.run = 0x1234,
                               .target = {.kind = TARGET_TAPE,
                                          .id = "TAPE1",
                                          .serial = "TAPE1",
                                          .path = "/dev/nst0",
                                          .consent = true}};
}

static enum tape_result injected(enum tape_result result, struct error *error)
{
    error_format(error, 0, "injected fault");
    return result;
}

static enum tape_result run_hook(enum tape_result (*hook)(void), struct error *error)
{
    return hook != NULL ? injected(hook(), error) : TAPE_OK;
}

struct tape *os_tape_open(const char *path, enum tape_access access, struct error *error)
{
    assert_false(drive.open);
    if (drive.open_error != 0) {
        error_format(error, drive.open_error, "cannot open %s", path);
        return NULL;
    }
    drive.open = true;
    drive.writable = access == TAPE_WRITE;
    drive.opens_for_writing += drive.writable;
    return &drive;
}

enum tape_result os_tape_close(struct tape *tape, struct error *error)
{
    tape->open = false;
    return injected(tape->close_error, error);
}

bool os_tape_describe(struct tape *tape, struct target *target, struct error *error)
{
    if (tape->serial == NULL) {
        return error_set(error, "no identity");
    }
    *target = (struct target){.kind = TARGET_TAPE};
    TEXT_COPY(target->serial, tape->serial);
    target_choose_id(target);
    return true;
}

bool os_tape_status(struct tape *tape, struct tape_status *status, struct error *error)
{
    (void)error;
    *status = tape->status;
    /* This drive numbers its blocks from the start of the tape. */
    status->position = (struct tape_position){.known = true, .block = (uint32_t)tape->head};
    return true;
}

bool os_tape_set_fixed_block(struct tape *tape, uint32_t bytes, struct error *error)
{
    (void)error;
    tape->status.fixed_block_bytes = bytes;
    return true;
}

enum tape_result os_tape_write(struct tape *tape, const void *block, size_t size,
                               struct error *error)
{
    assert_true(tape->writable && tape->status.fixed_block_bytes == 0);
    tape->writes++;
    tape->largest_attempt = MAX_OF(tape->largest_attempt, size);
    enum tape_result result = size > tape->driver_limit ? injected(TAPE_SIZE_REFUSED, error)
                                                        : run_hook(tape->before_write, error);
    if (result != TAPE_OK) {
        return result;
    }
    erase_from(tape->head);
    if (tape->used >= tape->capacity) {
        return TAPE_FULL;
    }
    add_record(block, size);
    tape->buffered += tape->has_endless_buffer ? size : 0;
    now += tape->has_endless_buffer ? 0 : (double)size / tape->write_rate;
    return TAPE_OK;
}

enum tape_result os_tape_write_filemark(struct tape *tape, struct error *error)
{
    assert_true(tape->writable);
    add_record("", 0);
    now += tape->filemark_seconds + (double)tape->buffered / tape->write_rate;
    tape->buffered = 0;
    return run_hook(tape->before_filemark, error);
}

static enum tape_result pass_record(void *block, size_t size, size_t *length)
{
    if (drive.head >= drive.count) {
        return TAPE_END_OF_DATA;
    }
    const struct record *record = &drive.records[drive.head++];
    *length = MIN_OF(size, record->size);
    memcpy(block, record->bytes, *length);
    now += (double)record->size / drive.read_rate;
    return record->size == 0 ? TAPE_FILEMARK : record->size > size ? TAPE_LONG_BLOCK : TAPE_OK;
}

enum tape_result os_tape_read(struct tape *tape, void *block, size_t size, size_t *length,
                              struct error *error)
{
    enum tape_result result = run_hook(tape->before_read, error);
    return result == TAPE_OK ? pass_record(block, size, length) : result;
}

enum tape_result os_tape_peek(struct tape *tape, void *start, size_t size, size_t *length,
                              struct error *error)
{
    enum tape_result result = tape->peek_error != TAPE_OK ? injected(tape->peek_error, error)
                                                          : pass_record(start, size, length);
    return result == TAPE_LONG_BLOCK ? TAPE_OK : result;
}

enum tape_result os_tape_skip_file(struct tape *tape, struct error *error)
{
    (void)error;
    while (tape->head < tape->count) {
        if (tape->records[tape->head++].size == 0) {
            return TAPE_OK;
        }
    }
    return TAPE_END_OF_DATA;
}

enum tape_result os_tape_go_to(struct tape *tape, struct tape_position position,
                               struct error *error)
{
    tape->head = position.known ? position.block : tape->count;
    return injected(TAPE_OK, error);
}

enum tape_result os_tape_rewind(struct tape *tape, struct error *error)
{
    return os_tape_go_to(tape, (struct tape_position){.known = true}, error);
}

#endif
