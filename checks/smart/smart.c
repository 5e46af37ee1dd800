#include <stdlib.h>
#include <string.h>

#include "checks/smart/config.h"
#include "checks/smart/identity.h"
#include "checks/smart/judge.h"
#include "checks/smart/self_test.h"
#include "lib/clock.h"

static const struct option_spec smart_options[] = {
    OPTION_CHOICE(struct smart_config, test, "extended", .choices = self_test_names,
                  .help = "The self-test to run; with none, health is judged once"),
    OPTION_TEXT(struct smart_config, type, "auto",
                .help = "The device type, as smartctl -d takes it: sat, or megaraid,3"),
    OPTION_DURATION(struct smart_config, timeout, "auto", .zero = "auto", .min = "1s",
                    .help = "When a self-test is overdue; auto is three times the drive's "
                            "estimate, plus 10 minutes"),
    OPTION_DURATION(struct smart_config, poll_interval, "15s", .min = "10ms", .max = "2min",
                    .help = "The longest time between two looks at a running self-test"),
};

static bool validate(const void *settings, struct error *error)
{
    const char *type = ((const struct smart_config *)settings)->type.text;
    size_t valid = strspn(type, "abcdefghijklmnopqrstuvwxyz0123456789,+/-");
    return (valid > 0 && type[valid] == '\0') ||
           error_set(error,
                     "type '%s' is not one that smartctl -d takes, such as sat or megaraid,3",
                     type);
}

static void plan(const void *settings, const struct target *target, double duration,
                 struct step_plan *plan)
{
    (void)duration;
    const struct smart_config *config = settings;
    plan->alone = config->test != SELF_TEST_NONE;
    if (plan->alone) {
        plan->seconds = self_test_guess_seconds(config->test, target);
        TEXT_FORMAT(plan->note, "%s self-test, at an assumed pace; health before and after",
                    self_test_names[config->test]);
    } else {
        plan->seconds = 1;
        TEXT_COPY(plan->note, "health alone, without a self-test");
    }
}

static enum outcome probe(struct step *step, struct error *error)
{
    const struct smart_config *config = step_config(step);
    struct smart_drive drive = {.step = step};
    struct smart_health health;
    enum outcome outcome = smart_drive_glance(&drive, &health, error);
    if (outcome != OUTCOME_DONE || health.access == SMART_ASLEEP) {
        return outcome;
    }
    if (health.access != SMART_READABLE) {
        return step_ends(OUTCOME_INCOMPLETE, error, "%s", health.problem);
    }
    /* The step still runs, to judge health. Only ATA tells this much at a glance. */
    bool lacking = health.protocol == SMART_PROTOCOL_ATA ? !health.self_tests.offered[config->test]
                                                         : config->test == SELF_TEST_CONVEYANCE;
    if (lacking && config->test != SELF_TEST_NONE) {
        step_not_tested(step, phrase_printf("%s self-test", self_test_names[config->test]).text,
                        "the drive does not offer it");
    }
    return OUTCOME_DONE;
}

static void measure(struct step *step, const struct smart_health *health)
{
    for (unsigned counter = 0; counter < SMART_COUNTERS; counter++) {
        if (health->counters[counter].known) {
            step_measure_count(step, smart_counter_name(counter), health->counters[counter].value);
        }
    }
    if (health->power_on_hours.known) {
        step_measure(step, "power_on_seconds", 3600 * (double)health->power_on_hours.value);
    }
    /* Devices without a sensor say 0. */
    if (health->celsius.value > 0) {
        step_measure_count(step, "temperature_celsius", health->celsius.value);
    }
}

/* `reported`, if not NULL, is a self-test log whose failures are already findings. */
static void judge(struct step *step, const struct smart_health *health,
                  const struct self_test_log *reported)
{
    const char *part = smart_part(step, health);
    char *key = text_printf("smart.history.%s", part);
    char *link = text_printf("link to %s", part);
    json_t *earlier = step_recall(step, key);
    json_t *history = earlier != NULL ? json_deep_copy(earlier) : json_object();
    if (reported != NULL) {
        smart_history_add_self_tests(history, reported);
    }
    struct smart_judgement judgement;
    smart_judge(health, history, &judgement);
    for (size_t i = 0; i < judgement.count; i++) {
        const struct smart_problem *problem = &judgement.problems[i];
        struct finding finding = {.type = &smart_findings.types[problem->code],
                                  .part = problem->blames_link ? link : part};
        step_finding(step, finding, "%s", problem->message);
    }
    if (judgement.blind_to_defects && health->access == SMART_READABLE) {
        step_not_tested(step, "defect counts",
                        "the device gives a health status alone; it may be a RAID volume");
    }
    /* After the findings, so that a crash can repeat one but never lose one. */
    if (!step_remember(step, key, history)) {
        step_not_tested(step, "growth of error counts", "the journal cannot be written");
    }
    free(link);
    free(key);
}

static enum outcome examine(struct smart_drive *drive, const char *moment,
                            const struct self_test_log *reported, struct smart_health *health,
                            struct error *error)
{
    step_progress(drive->step, "reading health", -1, 0);
    enum outcome outcome = smart_drive_read(drive, moment, health, error);
    if (outcome != OUTCOME_DONE) {
        return outcome;
    }
    judge(drive->step, health, reported);
    measure(drive->step, health);
    return health->access == SMART_READABLE
               ? OUTCOME_DONE
               : step_ends(OUTCOME_INCOMPLETE, error, "%s", health->problem);
}

static enum outcome test_and_examine(struct smart_drive *drive, struct smart_health *health,
                                     struct error *error)
{
    struct step *step = drive->step;
    const struct smart_config *config = step_config(step);
    const char *name = self_test_names[config->test];
    if (!health->self_tests.offered[config->test]) {
        return step_ends(OUTCOME_INCOMPLETE, error, "the drive offers no %s self-test%s", name,
                         health->protocol == SMART_PROTOCOL_NVME && !drive->native_nvme
                             ? " through this bridge and smartctl"
                             : "");
    }
    struct self_test_end end;
    bool finished = self_test_run(drive, &end, error);
    bool failed = finished && end.entry.result == SELF_TEST_FAILED;
    step_measure_text(step, "self_test", name);
    step_measure_text(step, "self_test_result",
                      failed     ? "failed"
                      : finished ? "passed"
                                 : "incomplete");
    if (failed) {
        struct finding finding = {.type = &smart_findings.types[SMART_CODE_SELF_TEST_FAILED],
                                  .part = smart_part(step, health)};
        if (end.entry.has_lba) {
            finding.details = json_object();
            put_hex(finding.details, "lba", end.entry.lba);
        }
        step_finding(step, finding, "the %s self-test failed: %s", name,
                     smart_describe_result(&end.entry).text);
    }
    if (!finished && step_stopping(step)) {
        return OUTCOME_INCOMPLETE;
    }
    struct error cause = {0};
    enum outcome after = examine(drive, "after", failed ? &end.log : NULL, health, &cause);
    /* The drive was there, so whatever is missing now, the step is not one to skip. */
    if (finished && after != OUTCOME_DONE) {
        return step_ends(OUTCOME_INCOMPLETE, error, "after the self-test: %s", cause.message);
    }
    return finished ? OUTCOME_DONE : OUTCOME_INCOMPLETE;
}

static enum outcome run(struct step *step, struct error *error)
{
    const struct smart_config *config = step_config(step);
    double started = clock_seconds();
    struct smart_drive drive = {.step = step};
    struct smart_health health;
    enum outcome outcome = examine(&drive, "before", NULL, &health, error);
    if (outcome == OUTCOME_DONE && config->test != SELF_TEST_NONE) {
        outcome = test_and_examine(&drive, &health, error);
    }
    step_measure(step, "seconds", clock_seconds() - started);
    return outcome;
}

const struct check smart_check = {
    .name = "smart",
    .summary = "Run a drive's self-test, and judge its health before and after",
    .subject = "drive health",
    .target = TARGET_DISK,
    .options = OPTION_TABLE(struct smart_config, smart_options, .validate = validate),
    .findings = &smart_findings,
    .plan = plan,
    .probe = probe,
    .run = run,
};
