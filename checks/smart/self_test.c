#include "checks/smart/self_test.h"

#include <math.h>

#include "checks/smart/config.h"
#include "lib/clock.h"
#include "lib/units.h"

/* Drives' estimates assume that nothing else uses them, and are low even then. */
#define PATIENCE_FACTOR 3
#define PATIENCE_SECONDS 600
#define FIRST_POLL_SECONDS 1.0
#define POLL_TRIES 3
/* An idle drive may be slow to begin, or to write its log. */
#define IDLE_POLLS 6

struct attempt {
    const struct smart_drive *drive;
    const struct smart_config *config;
    const char *name;
    struct self_test_log before, now;
    double pause; /* before the next poll */
    bool seen_running;
};

double self_test_guess_seconds(enum self_test_kind kind, const struct target *target)
{
    double surface_seconds = (double)target->size_bytes / (target->rotational ? 180e6 : 500e6);
    return kind == SELF_TEST_EXTENDED     ? fmax(120, surface_seconds)
           : kind == SELF_TEST_CONVEYANCE ? 300
                                          : 120;
}

static double time_limit(const struct attempt *attempt, enum self_test_kind kind)
{
    if (attempt->config->timeout > 0) {
        return attempt->config->timeout;
    }
    double estimate = attempt->now.seconds[kind];
    if (estimate <= 0) {
        estimate = self_test_guess_seconds(kind, step_target(attempt->drive->step));
    }
    return PATIENCE_FACTOR * estimate + PATIENCE_SECONDS;
}

/* Polls come quickly at first, since a test can end within seconds. */
static void pause_before_poll(struct attempt *attempt)
{
    step_sleep(attempt->drive->step, fmin(attempt->pause, attempt->config->poll_interval));
    attempt->pause = fmin(2 * attempt->pause, attempt->config->poll_interval);
}

/* A drive that is busy with its test may miss a command. */
static bool poll_drive(struct attempt *attempt, const char *phase, struct error *error)
{
    struct step *step = attempt->drive->step;
    for (unsigned tries = 1;; tries++) {
        struct self_test_log log;
        bool ok = smart_drive_poll(attempt->drive, &log, error) &&
                  (log.readable || error_set(error, "the self-test log cannot be read"));
        step_progress(step, phase, ok ? log.fraction : -1, 0);
        if (ok) {
            attempt->now = log;
            return true;
        }
        if (tries == POLL_TRIES || step_stopping(step)) {
            return false;
        }
        pause_before_poll(attempt);
    }
}

static bool wait_until_idle(struct attempt *attempt, struct error *error)
{
    if (!poll_drive(attempt, "starting", error)) {
        return false;
    }
    double started = clock_seconds();
    double limit = time_limit(attempt, SELF_TEST_EXTENDED);
    while (attempt->now.running && !step_stopping(attempt->drive->step)) {
        if (clock_seconds() - started > limit) {
            return error_set(error,
                             "another self-test still runs after %s; 'smartctl -X' aborts it",
                             format_duration(limit).text);
        }
        pause_before_poll(attempt);
        if (!poll_drive(attempt, "waiting for another self-test", error)) {
            return false;
        }
    }
    return !step_stopping(attempt->drive->step) || error_set(error, "the run was stopped");
}

static const struct self_test_entry *own_entry(const struct attempt *attempt)
{
    return self_test_log_new_entry(&attempt->before, &attempt->now, attempt->config->test);
}

static bool give_up(const struct attempt *attempt, const char *why, struct error *error)
{
    /* Ours may be over, and the running test another program's. ATA drives, though, can log a test
     * as aborted for as long as it runs. */
    const struct self_test_entry *entry = own_entry(attempt);
    bool over = entry != NULL && (entry->result != SELF_TEST_UNFINISHED ||
                                  attempt->drive->protocol != SMART_PROTOCOL_ATA);
    if (over) {
        return error_set(error, "the %s self-test %s, with the drive still busy", attempt->name,
                         why);
    }
    if (!smart_drive_abort(attempt->drive, error)) {
        return error_wrap(error, "the %s self-test %s, and could not be aborted", attempt->name,
                          why);
    }
    return error_set(error, "the %s self-test %s, and was aborted", attempt->name, why);
}

/* The last resort, for a log in which one more entry cannot show. */
static const struct self_test_entry *hidden_entry(const struct attempt *attempt)
{
    bool hidden = attempt->seen_running && !attempt->now.last_went_wrong &&
                  self_test_log_hides_entry(&attempt->now, attempt->config->test);
    return hidden ? &attempt->now.entries[0] : NULL;
}

static const struct self_test_entry *follow(struct attempt *attempt, struct error *error)
{
    struct phrase phase = phrase_printf("%s self-test", attempt->name);
    double started = clock_seconds();
    double limit = time_limit(attempt, attempt->config->test);
    attempt->pause = FIRST_POLL_SECONDS;
    for (unsigned idle_polls = 0; idle_polls < IDLE_POLLS; pause_before_poll(attempt)) {
        /* Without an answer, an abort might reach another drive. */
        if (!poll_drive(attempt, phase.text, error)) {
            error_prefix(error, "lost sight of the %s, which may still run", phase.text);
            return NULL;
        }
        bool running = attempt->now.running;
        if (!running && own_entry(attempt) != NULL) {
            return own_entry(attempt);
        }
        attempt->seen_running |= running;
        idle_polls = running ? 0 : idle_polls + 1;
        if (step_stopping(attempt->drive->step)) {
            give_up(attempt, "was cut short", error);
            return NULL;
        }
        if (running && clock_seconds() - started > limit) {
            give_up(attempt,
                    phrase_printf("was overdue after %s", format_duration(limit).text).text, error);
            return NULL;
        }
    }
    if (hidden_entry(attempt) == NULL) {
        error_format(error, 0, "the drive %s the %s, and logged no result",
                     attempt->seen_running ? "ended" : "did not begin", phase.text);
    }
    return hidden_entry(attempt);
}

bool self_test_run(const struct smart_drive *drive, struct self_test_end *end, struct error *error)
{
    const struct smart_config *config = step_config(drive->step);
    struct attempt attempt = {.drive = drive,
                              .config = config,
                              .name = self_test_names[config->test],
                              .pause = FIRST_POLL_SECONDS};
    if (!wait_until_idle(&attempt, error) || !smart_drive_start(drive, config->test, error)) {
        return error_wrap(error, "the %s self-test was not started", attempt.name);
    }
    attempt.before = attempt.now;
    double started = clock_seconds();
    const struct self_test_entry *entry = follow(&attempt, error);
    step_measure(drive->step, "self_test_seconds", clock_seconds() - started);
    if (entry == NULL) {
        return false;
    }
    *end = (struct self_test_end){*entry, attempt.now};
    return entry->result != SELF_TEST_UNFINISHED ||
           error_set(error, "the %s self-test did not finish: %s", attempt.name, entry->reason);
}
