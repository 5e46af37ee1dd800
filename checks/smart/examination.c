#include "checks/smart/examination.h"

#include <math.h>
#include <stdlib.h>

#include "checks/smart/keep_awake.h"
#include "checks/smart/reading.h"
#include "checks/smart/self_test.h"

struct subject {
    struct smart_drive drive;
    struct smart_health health;
    bool tested; /* `test` has begun */
    struct self_test test;
    enum outcome outcome;
    struct error error;
};

/* The target itself, or the members of a RAID volume. */
struct group {
    struct step *step;
    const struct smart_config *config;
    struct subject *subjects;
    size_t count;
};

static bool open_group(struct step *step, struct group *group, struct error *error)
{
    struct smart_routes routes;
    if (!smart_routes_find(step, &routes, error)) {
        return false;
    }
    *group = (struct group){step, step_config(step),
                            must_alloc(routes.count, sizeof(struct subject)), routes.count};
    for (size_t i = 0; i < routes.count; i++) {
        group->subjects[i].drive = (struct smart_drive){.step = step, .route = routes.items[i]};
    }
    return true;
}

/* A step is skipped only if none of its drives was there. */
static enum outcome close_group(struct group *group, struct error *error)
{
    struct buffer reasons = {0};
    size_t absent = 0;
    for (size_t i = 0; i < group->count; i++) {
        struct subject *subject = &group->subjects[i];
        absent += subject->outcome == OUTCOME_ABSENT;
        if (subject->outcome != OUTCOME_DONE) {
            if (subject->drive.route.member) {
                error_prefix(&subject->error, "%s", subject->drive.route.type);
            }
            buffer_printf(&reasons, "%s%s", reasons.length > 0 ? "; " : "", subject->error.message);
        }
    }
    enum outcome outcome = OUTCOME_DONE;
    if (reasons.length > 0) {
        outcome = step_ends(absent == group->count ? OUTCOME_ABSENT : OUTCOME_INCOMPLETE, error,
                            "%s", reasons.data);
    }
    buffer_free(&reasons);
    free(group->subjects);
    return outcome;
}

static enum outcome glance(struct subject *subject, enum self_test_kind kind)
{
    struct smart_health *health = &subject->health;
    enum outcome outcome = smart_drive_glance(&subject->drive, health, &subject->error);
    if (outcome != OUTCOME_DONE || health->access == SMART_ASLEEP) {
        return outcome;
    }
    if (health->access != SMART_READABLE) {
        return step_ends(OUTCOME_INCOMPLETE, &subject->error, "%s", health->problem);
    }
    /* The step still runs, to judge health. Only ATA tells this much at a glance. */
    bool lacking = health->protocol == SMART_PROTOCOL_ATA ? !health->self_tests.offered[kind]
                                                          : kind == SELF_TEST_CONVEYANCE;
    if (lacking && kind != SELF_TEST_NONE) {
        step_not_tested(subject->drive.step,
                        phrase_printf("%s self-test", self_test_names[kind]).text,
                        "the drive does not offer it");
    }
    return OUTCOME_DONE;
}

enum outcome smart_probe(struct step *step, struct error *error)
{
    struct group group;
    if (!open_group(step, &group, error)) {
        return OUTCOME_INCOMPLETE;
    }
    for (size_t i = 0; i < group.count; i++) {
        group.subjects[i].outcome = glance(&group.subjects[i], group.config->test);
    }
    return close_group(&group, error);
}

/* A controller that answers for an empty slot with another's drive must not count it twice. */
static const struct subject *earlier_twin(const struct group *group, const struct subject *subject)
{
    for (const struct subject *other = group->subjects; other < subject; other++) {
        if (subject->health.serial[0] != '\0' &&
            text_equal(other->health.serial, subject->health.serial)) {
            return other;
        }
    }
    return NULL;
}

static enum outcome examine(const struct group *group, struct subject *subject, const char *moment,
                            struct error *error)
{
    struct smart_health *health = &subject->health;
    step_progress(group->step, "reading health", -1, 0);
    enum outcome outcome = smart_drive_read(&subject->drive, moment, health, error);
    if (outcome != OUTCOME_DONE) {
        return outcome;
    }
    if (earlier_twin(group, subject) != NULL) {
        return step_ends(OUTCOME_INCOMPLETE, error, "the same drive answers as for %s",
                         earlier_twin(group, subject)->drive.route.type);
    }
    struct smart_health judged = *health;
    if (!subject->tested && self_test_was_started(&subject->drive)) {
        /* A new failure in the log is that test's, and is reported when it is rejoined. */
        judged.self_tests = (struct self_test_log){0};
    }
    smart_record(&subject->drive, &judged);
    if (group->count == 1) {
        smart_measure(group->step, health);
    }
    return health->access == SMART_READABLE
               ? OUTCOME_DONE
               : step_ends(OUTCOME_INCOMPLETE, error, "%s", health->problem);
}

static void examine_before(const struct group *group, struct subject *subject)
{
    enum self_test_kind kind = group->config->test;
    const char *moment = self_test_was_started(&subject->drive)                      ? "resumed"
                         : kind == SELF_TEST_NONE && smart_was_read(&subject->drive) ? "after"
                                                                                     : "before";
    subject->outcome = examine(group, subject, moment, &subject->error);
    if (subject->outcome != OUTCOME_DONE || kind == SELF_TEST_NONE) {
        return;
    }
    subject->tested = subject->health.self_tests.offered[kind];
    if (subject->tested) {
        self_test_begin(&subject->test, &subject->drive);
        return;
    }
    bool bridged = subject->health.protocol == SMART_PROTOCOL_NVME && !subject->drive.native_nvme;
    subject->outcome =
        step_ends(OUTCOME_INCOMPLETE, &subject->error, "the drive offers no %s self-test%s",
                  self_test_names[kind], bridged ? " through this bridge and smartctl" : "");
}

static bool is_testing(const struct subject *subject)
{
    return subject->tested && subject->test.state < SELF_TEST_ENDED;
}

/* A test that was interrupted on any other bus may have met a spin-down timer. */
static bool may_fall_asleep(const struct subject *subject)
{
    return text_equal(step_target(subject->drive.step)->transport, "usb") ||
           subject->test.retries > 0;
}

/* The progress is that of the slowest drive. */
static void run_self_tests(const struct group *group)
{
    struct phrase phase = phrase_printf("%s self-test", self_test_names[group->config->test]);
    struct keep_awake awake = {0};
    double slowest = -1;
    for (double pause = 0; isfinite(pause);) {
        step_sleep(group->step, pause);
        pause = INFINITY;
        double least = INFINITY;
        bool started = false;
        for (struct subject *each = group->subjects; each < group->subjects + group->count;
             each++) {
            if (!is_testing(each)) {
                continue;
            }
            self_test_advance(&each->test);
            if (each > group->subjects) {
                step_progress(group->step, phase.text, slowest, 0);
            }
            if (is_testing(each) && may_fall_asleep(each) && each->test.missed_looks == 0) {
                keep_awake(group->step, &awake);
            }
            if (is_testing(each)) {
                started |= each->test.state == SELF_TEST_STARTED;
                pause = fmin(pause, each->test.pause);
                least = fmin(least, each->test.now.fraction);
            }
        }
        slowest = started ? least : -1;
        step_progress(group->step,
                      started || !isfinite(pause) ? phase.text : "waiting for the drive", slowest,
                      0);
    }
}

static void examine_after(const struct group *group, struct subject *subject)
{
    bool ended = subject->test.state == SELF_TEST_ENDED;
    if (!ended) {
        subject->outcome = OUTCOME_INCOMPLETE;
        subject->error = subject->test.error;
    }
    if (!ended && step_stopping(group->step)) {
        return;
    }
    /* The drive was there, so whatever is missing now, the step is not one to skip. */
    struct error cause = {0};
    if (examine(group, subject, "after", &cause) != OUTCOME_DONE && ended) {
        subject->outcome = step_ends(OUTCOME_INCOMPLETE, &subject->error, "after the self-test: %s",
                                     cause.message);
    }
}

/* Of a volume's members: the worst result, and the highest temperature. */
static void summarise(const struct group *group)
{
    bool failed = false;
    size_t ended = 0;
    uint64_t celsius = 0;
    for (size_t i = 0; i < group->count; i++) {
        failed |= group->subjects[i].test.failed;
        ended += group->subjects[i].test.state == SELF_TEST_ENDED;
        celsius = MAX_OF(celsius, group->subjects[i].health.celsius.value);
    }
    if (group->config->test != SELF_TEST_NONE) {
        step_measure_text(group->step, "self_test", self_test_names[group->config->test]);
        step_measure_text(group->step, "self_test_result",
                          failed                  ? "failed"
                          : ended == group->count ? "passed"
                                                  : "incomplete");
    }
    if (group->count > 1) {
        step_measure_count(group->step, "members", group->count);
    }
    if (group->count > 1 && celsius > 0) {
        step_measure_count(group->step, "temperature_celsius", celsius);
    }
}

enum outcome smart_run(struct step *step, struct error *error)
{
    struct group group;
    if (!open_group(step, &group, error)) {
        return OUTCOME_INCOMPLETE;
    }
    for (size_t i = 0; i < group.count; i++) {
        examine_before(&group, &group.subjects[i]);
    }
    if (group.config->test != SELF_TEST_NONE) {
        run_self_tests(&group);
    }
    for (size_t i = 0; i < group.count; i++) {
        if (group.subjects[i].tested) {
            examine_after(&group, &group.subjects[i]);
        }
    }
    summarise(&group);
    step_measure(step, "seconds", step_clock(step));
    return close_group(&group, error);
}
