#include "checks/tape/speed.h"
#include "tests/unit/tape_stand_in.h"

#define LTO_4 0x46
#define FOUR_BLOCKS "{\"block_sizes\": \"64KiB\", \"bytes_per_size\": \"256KiB\"}"
/* The label and its filemark come before the data. */
#define DATA_BLOCK(number) drive.records[2 + (number)]

static struct test_step test;
static struct error error;

static enum outcome run_for(double duration, const char *options)
{
    struct step_setup setup = consenting_setup();
    setup.duration = duration;
    test = test_step_open(&tape_check, options, setup);
    assert_int_equal(tape_check.probe(test.step, &error), OUTCOME_DONE);
    enum outcome outcome = tape_check.run(test.step, &error);
    assert_false(drive.open);
    return outcome;
}

static int finish(void **state)
{
    test_step_close(&test);
    return new_drive(state);
}

static void assert_no_failure(enum outcome outcome, enum outcome expected)
{
    assert_int_equal(outcome, expected);
    assert_int_equal(test_count_findings(&test, SEVERITY_FAIL), 0);
}

static void assert_passes(const char *options)
{
    assert_no_failure(run_for(0, options), OUTCOME_DONE);
}

static void assert_fails(const char *options, const char *code, const char *words)
{
    assert_int_equal(run_for(0, options), OUTCOME_DONE);
    assert_int_equal(test_count_findings(&test, SEVERITY_FAIL), 1);
    assert_contains(get_text(test_finding(&test, code), "message"), words);
}

static double measured(const char *name)
{
    assert_non_null(test_measurement(&test, name));
    return json_number_value(test_measurement(&test, name));
}

static const char *why_not_tested(const char *what)
{
    return get_text(test_event(&test, "not_tested", "what", what), "why");
}

TEST(a_healthy_drive_passes_the_default_sweep_on_a_short_tape)
{
    drive.status.density = LTO_4;
    drive.status.fixed_block_bytes = 1024;
    assert_passes(NULL);
    assert_int_equal(test_count_findings(&test, SEVERITY_INFO), 0);
    assert_null(test_event(&test, "not_tested", NULL, NULL));
    assert_true(measured("bytes_written") > 9 * 8 * MIB);
    assert_true(measured("bytes_read") == measured("bytes_written"));
    assert_true(measured("largest_verified_block_bytes") == 4 * MIB);
    assert_int_equal(drive.status.fixed_block_bytes, 1024);
}

TEST(a_size_beyond_a_known_limit_is_not_attempted)
{
    drive.status.max_block_bytes = 64 * KIB;
    assert_passes("{\"block_sizes\": \"64KiB, 128KiB\"}");
    assert_int_equal(drive.largest_attempt, 64 * KIB);
    assert_contains(get_text(test_finding(&test, "tape.block_limit"), "message"), "at most 64 KiB");
}

TEST(a_refused_size_leaves_the_cartridge_to_the_next_step)
{
    drive.driver_limit = 64 * KIB;
    assert_passes("{\"block_sizes\": \"64KiB, 128KiB, 256KiB\"}");
    assert_int_equal(drive.largest_attempt, 128 * KIB);
    assert_non_null(test_finding(&test, "tape.block_limit"));
    assert_no_failure(tape_check.run(test.step, &error), OUTCOME_DONE);
}

TEST(a_sweep_of_refused_sizes_does_not_pass)
{
    drive.driver_limit = 32 * KIB;
    assert_no_failure(run_for(0, FOUR_BLOCKS), OUTCOME_INCOMPLETE);
}

static enum tape_result flip_a_bit(void)
{
    DATA_BLOCK(3).bytes[65535] ^= drive.head == 0;
    return TAPE_OK;
}

static enum tape_result swap_two_blocks(void)
{
    if (drive.head == 0) {
        struct record first = DATA_BLOCK(1);
        DATA_BLOCK(1) = DATA_BLOCK(2);
        DATA_BLOCK(2) = first;
    }
    return TAPE_OK;
}

static enum tape_result shorten_a_block(void)
{
    DATA_BLOCK(1).size = 1024;
    return TAPE_OK;
}

static enum tape_result lengthen_a_block(void)
{
    DATA_BLOCK(1).size = 64 * KIB + 1;
    return TAPE_OK;
}

static enum tape_result lose_the_last_block(void)
{
    DATA_BLOCK(3).size = 0;
    return TAPE_OK;
}

static enum tape_result add_a_block(void)
{
    DATA_BLOCK(4).size = 1;
    return TAPE_OK;
}

TEST(wrong_content_order_and_length_are_corruption)
{
    static const struct {
        enum tape_result (*fault)(void);
        const char *words;
    } cases[] = {
        {flip_a_bit, "byte 65535 of the block reads"},
        {swap_two_blocks, "out of order: the data written at byte 131584"},
        {shorten_a_block, "a block of 1024 bytes came back"},
        {lengthen_a_block, "a longer block came back"},
        {lose_the_last_block, "a filemark came back"},
        {add_a_block, "a filemark was written"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (i > 0) {
            finish(NULL);
        }
        drive.before_read = cases[i].fault;
        assert_fails(FOUR_BLOCKS, "tape.corrupt", cases[i].words);
    }
}

static enum tape_result fail_in_the_data(void)
{
    return drive.head >= 4 ? TAPE_IO_ERROR : TAPE_OK;
}

TEST(a_failed_write_is_the_last)
{
    drive.before_write = fail_in_the_data;
    assert_fails(NULL, "tape.io_error", "at byte 1536");
    assert_int_equal(drive.writes, 4);
}

TEST(a_failed_filemark_is_an_io_error)
{
    drive.before_filemark = fail_in_the_data;
    assert_fails(FOUR_BLOCKS, "tape.io_error", "at byte 262656");
}

TEST(a_failed_read_is_an_io_error)
{
    drive.before_read = fail_in_the_data;
    assert_fails(FOUR_BLOCKS, "tape.io_error", "at byte 131584");
}

TEST(a_failed_close_is_an_io_error)
{
    drive.close_error = TAPE_IO_ERROR;
    assert_fails(FOUR_BLOCKS, "tape.io_error", "injected fault");
}

static enum tape_result refuse_in_the_data(void)
{
    return drive.head >= 4 ? TAPE_SIZE_REFUSED : TAPE_OK;
}

TEST(an_error_of_the_system_does_not_fail_the_drive)
{
    drive.before_write = refuse_in_the_data;
    drive.close_error = TAPE_IO_ERROR;
    assert_no_failure(run_for(0, FOUR_BLOCKS), OUTCOME_INCOMPLETE);
}

static enum tape_result stop_in_the_data(void)
{
    if (drive.head >= 4) {
        step_request_stop(test.step);
    }
    return TAPE_OK;
}

TEST(a_stop_restores_the_block_mode)
{
    drive.status.fixed_block_bytes = 1024;
    drive.before_write = stop_in_the_data;
    assert_no_failure(run_for(3600, NULL), OUTCOME_INCOMPLETE);
    assert_int_equal(drive.writes, 4);
    assert_int_equal(drive.status.fixed_block_bytes, 1024);
}

TEST(slow_writes_beside_good_reads_fail_within_minutes)
{
    drive.status.density = LTO_4;
    drive.write_rate = 200e3;
    drive.read_rate = 50e6;
    drive.driver_limit = 128 * KIB;
    assert_fails(NULL, "tape.too_slow", "wrote only 200 kB/s");
    assert_contains(get_text(test_finding(&test, "tape.too_slow"), "message"),
                    "the floor is 40 MB/s, and LTO-4 usually runs at 120 MB/s");
    assert_true(measured("seconds") < 120);
    assert_true(measured("largest_verified_block_bytes") == 128 * KIB);
}

TEST(a_buffer_hides_no_slow_drive)
{
    drive.status.density = LTO_4;
    drive.write_rate = 20e3;
    drive.has_endless_buffer = true;
    assert_fails("{\"block_sizes\": \"64KiB, 128KiB, 256KiB\"}", "tape.too_slow", "wrote only");
    assert_true(measured("bytes_written") < 9 * MIB);
}

TEST(slow_reads_fail_and_end_early)
{
    drive.status.density = LTO_4;
    drive.read_rate = 10e3;
    assert_fails("{\"block_sizes\": \"64KiB\"}", "tape.too_slow", "read only 10 kB/s");
    assert_contains(why_not_tested("part of the data"), "ended early");
}

TEST(a_given_floor_is_exact)
{
    assert_fails("{\"block_sizes\": \"1MiB\", \"min_write_rate\": \"119MB/s\", "
                 "\"min_read_rate\": \"121MB/s\"}",
                 "tape.too_slow", "set by min_read_rate");
}

TEST(an_unknown_density_has_no_floor)
{
    drive.write_rate = 200e3;
    assert_passes(FOUR_BLOCKS);
    assert_contains(why_not_tested("write speed"), "set min_write_rate");
    assert_contains(why_not_tested("read speed"), "set min_read_rate");
}

TEST(a_short_sample_does_not_condemn_a_drive)
{
    drive.status.density = LTO_4;
    drive.filemark_seconds = 3;
    assert_passes(FOUR_BLOCKS);
    assert_contains(why_not_tested("write speed"), "too short");
}

TEST(small_blocks_do_not_condemn_a_drive)
{
    drive.status.density = LTO_4;
    drive.write_rate = 200e3;
    assert_passes("{\"block_sizes\": \"32KiB\"}");
    assert_contains(why_not_tested("write speed"), "under 64 KiB");
}

TEST(time_lost_by_this_program_does_not_condemn_a_drive)
{
    test = test_step_open(&tape_check, "{\"min_write_rate\": \"1MB/s\"}", consenting_setup());
    struct tape_samples samples = {.count = 1};
    struct tape_transfer *written = &samples.items[0].moved[TAPE_WRITING];
    *written = (struct tape_transfer){.bytes = 10000000, .seconds = 20, .own_seconds = 11};
    assert_int_equal(tape_judge_speed(test.step, 0, &samples, ""), TAPE_SPEED_UNPROVEN);
    assert_contains(why_not_tested("write speed"), "too busy");
    written->own_seconds = 9;
    assert_int_equal(tape_judge_speed(test.step, 0, &samples, ""), TAPE_SPEED_TOO_SLOW);
}

TEST(a_timed_stage_streams_until_its_end_and_verifies_everything)
{
    drive.write_rate = 400e3;
    drive.read_rate = 100e3;
    assert_no_failure(run_for(300, FOUR_BLOCKS), OUTCOME_DONE);
    assert_in_range(measured("seconds"), 300, 306);
    assert_true(measured("rounds") >= 3);
    assert_true(measured("bytes_read") == measured("bytes_written"));
}

static enum tape_result slow_down_after_the_sweep(void)
{
    drive.write_rate = drive.writes > 5 ? 100e3 : drive.write_rate;
    return TAPE_OK;
}

TEST(a_drive_that_slows_down_while_streaming_fails)
{
    drive.status.density = LTO_4;
    drive.before_write = slow_down_after_the_sweep;
    assert_int_equal(run_for(200, FOUR_BLOCKS), OUTCOME_DONE);
    assert_contains(get_text(test_finding(&test, "tape.too_slow"), "message"), "while streaming");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, new_drive, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_healthy_drive_passes_the_default_sweep_on_a_short_tape),
        CASE(a_size_beyond_a_known_limit_is_not_attempted),
        CASE(a_refused_size_leaves_the_cartridge_to_the_next_step),
        CASE(a_sweep_of_refused_sizes_does_not_pass),
        CASE(wrong_content_order_and_length_are_corruption),
        CASE(a_failed_write_is_the_last),
        CASE(a_failed_filemark_is_an_io_error),
        CASE(a_failed_read_is_an_io_error),
        CASE(a_failed_close_is_an_io_error),
        CASE(an_error_of_the_system_does_not_fail_the_drive),
        CASE(a_stop_restores_the_block_mode),
        CASE(slow_writes_beside_good_reads_fail_within_minutes),
        CASE(a_buffer_hides_no_slow_drive),
        CASE(slow_reads_fail_and_end_early),
        CASE(a_given_floor_is_exact),
        CASE(an_unknown_density_has_no_floor),
        CASE(a_short_sample_does_not_condemn_a_drive),
        CASE(small_blocks_do_not_condemn_a_drive),
        CASE(time_lost_by_this_program_does_not_condemn_a_drive),
        CASE(a_timed_stage_streams_until_its_end_and_verifies_everything),
        CASE(a_drive_that_slows_down_while_streaming_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
