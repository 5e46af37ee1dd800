/* Watches for machine checks and ECC errors: sources produce events, and a judge reports them. */
#include "checks/check.h"
#include "checks/mce/config.h"
#include "checks/mce/judge.h"
#include "checks/mce/log_source.h"
#include "checks/mce/polling.h"
#include "lib/clock.h"
#include "lib/os/process.h"

#define LOOK_EVERY_SECONDS 0.2
#define RUN_START_KEY "mce_run_start"

static const struct option_spec options[] = {
    OPTION_COUNT(struct mce_config, max_corrected, "0", .unlimited = "none",
                 .help = "Most corrected machine checks that pass, with a warning"),
    OPTION_COUNT(struct mce_config, max_ecc_corrected, "0", .unlimited = "none",
                 .help = "Most corrected ECC errors that pass, with a warning"),
    OPTION_BOOL(struct mce_config, fast_polling, "yes",
                .help = "Have the kernel poll for corrected errors every second during the run, so "
                        "that the last ones are seen; the setting is put back afterwards"),
};

struct watch {
    struct step *step;
    struct log_source source;
    struct mce_judge *judge; /* the current period's; NULL in a probe */
    struct fast_polling *polling;
};

static void take_event(void *context, const struct event *event)
{
    struct watch *watch = context;
    if (watch->judge != NULL) {
        mce_judge_event(watch->judge, event);
    }
}

static enum outcome open_log(struct watch *watch, struct error *error)
{
    if (log_source_open(&watch->source, (struct event_sink){take_event, watch}, error)) {
        return OUTCOME_DONE;
    }
    if (error_is_denied(error)) {
        error_prefix(error, "reading the kernel log needs root");
    }
    return outcome_of_error(error);
}

/* Call it after reading the log's past, which holds the collector's banner. */
static void note_blind_spots(const struct watch *watch, const struct machine_check_facts *facts)
{
    struct step *step = watch->step;
    if (!facts->supported) {
        step_not_tested(step, "machine-check banks",
                        "the kernel has no machine-check support on this machine");
    }
    if (facts->silenced_by != NULL) {
        step_not_tested(step, "corrected machine checks", "the kernel's %s setting discards them",
                        facts->silenced_by);
    }
    if (facts->memory_controllers == 0) {
        step_not_tested(step, "ECC errors by DIMM",
                        "no EDAC driver is loaded; the RAM may have no ECC");
    }
    if (facts->collector_seen || classifier_saw_collector(watch->source.classifier)) {
        step_not_tested(step, "the number and place of corrected memory errors",
                        "the kernel's collector hides them until one page has had several; boot "
                        "with ras=cec_disable");
    }
    if (watch->source.lost > 0) {
        step_not_tested(step, "the start of the kernel log",
                        "it is overwritten, with any earlier errors and any sign of the collector "
                        "that hides corrected ones");
    }
}

static void remember_run_start(const struct watch *watch)
{
    if (step_recall(watch->step, RUN_START_KEY) == NULL) {
        json_t *start = json_object();
        put_text(start, "boot", os_boot_id().text);
        put_count(start, "sequence", watch->source.next_sequence);
        /* Without it, a step takes its own start for the run's. */
        (void)step_remember(watch->step, RUN_START_KEY, start);
    }
}

/* A watch starts with the run. A step may come after the load, whose errors are not old ones. */
static uint64_t first_record_of_the_run(struct step *step)
{
    const json_t *start = step_is_watch(step) ? NULL : step_recall(step, RUN_START_KEY);
    if (start == NULL) {
        return UINT64_MAX;
    }
    bool rebooted = !text_equal(get_text(start, "boot"), os_boot_id().text);
    return rebooted ? 0 : get_count(start, "sequence");
}

static enum outcome probe(struct step *step, struct error *error)
{
    struct watch watch = {.step = step};
    enum outcome outcome = open_log(&watch, error);
    if (outcome == OUTCOME_DONE && !log_source_read(&watch.source, UINT64_MAX, NULL, error)) {
        outcome = outcome_of_error(error);
    }
    if (outcome == OUTCOME_DONE) {
        struct machine_check_facts facts = os_machine_check_facts();
        note_blind_spots(&watch, &facts);
        polling_probe(step, &facts);
        remember_run_start(&watch);
    }
    log_source_close(&watch.source);
    return outcome;
}

static bool end_period(struct watch *watch, struct excerpt *excerpt, struct error *error)
{
    classifier_flush(watch->source.classifier);
    excerpt_finish(excerpt, watch->step);
    bool certain = mce_judge_finish(watch->judge, error);
    watch->judge = NULL;
    return certain;
}

static bool read_the_past(struct watch *watch, struct error *error)
{
    struct excerpt excerpt = {.file_name = "kernel-log-before.txt"};
    watch->judge = mce_judge_create(watch->step, BEFORE_THE_RUN);
    bool ok =
        log_source_read(&watch->source, first_record_of_the_run(watch->step), &excerpt, error);
    return end_period(watch, &excerpt, error) && ok;
}

static bool look(struct watch *watch, struct excerpt *excerpt, struct error *error)
{
    bool ok = log_source_read(&watch->source, UINT64_MAX, excerpt, error);
    excerpt_save_if_due(excerpt, watch->step);
    mce_judge_advance(watch->judge, log_source_settled(&watch->source));
    if (watch->source.lost > 0) {
        step_not_tested(watch->step, "part of the kernel log",
                        "messages came faster than they could be read, and were overwritten; boot "
                        "with a larger log_buf_len");
    }
    step_measure_count(watch->step, "lost_log_records", watch->source.lost);
    step_progress(watch->step, "watching", -1, 0);
    return ok;
}

static bool follow(struct watch *watch, struct error *error)
{
    struct excerpt excerpt = {.file_name = "kernel-log.txt"};
    double started = clock_seconds();
    watch->judge = mce_judge_create(watch->step, DURING_THE_RUN);
    watch->source.lost = 0;
    bool ok = look(watch, &excerpt, error);
    while (ok && step_goes_on(watch->step)) {
        step_sleep(watch->step, LOOK_EVERY_SECONDS);
        ok = look(watch, &excerpt, error);
        step_measure(watch->step, "seconds", clock_seconds() - started);
    }
    if (ok) {
        polling_await(watch->step, watch->polling != NULL);
        ok = look(watch, &excerpt, error);
    }
    step_measure(watch->step, "seconds", clock_seconds() - started);
    return end_period(watch, &excerpt, error) && ok;
}

static enum outcome watch_the_run(struct watch *watch, struct error *error)
{
    struct machine_check_facts facts = os_machine_check_facts();
    watch->polling = polling_begin(watch->step, &facts);
    bool ok = read_the_past(watch, error);
    if (ok) {
        note_blind_spots(watch, &facts);
        ok = follow(watch, error);
    }
    if (watch->polling != NULL && !os_fast_polling_end(watch->polling, error)) {
        ok = false;
    }
    return ok ? OUTCOME_DONE : OUTCOME_INCOMPLETE;
}

static enum outcome run(struct step *step, struct error *error)
{
    struct watch watch = {.step = step};
    enum outcome outcome = open_log(&watch, error);
    if (outcome == OUTCOME_DONE) {
        outcome = watch_the_run(&watch, error);
    }
    log_source_close(&watch.source);
    return outcome;
}

static void plan(const void *config, const struct target *target, double duration,
                 struct step_plan *result)
{
    (void)target;
    (void)duration;
    const struct mce_config *mce = config;
    TEXT_FORMAT(result->note, "follows the kernel log%s",
                mce->fast_polling ? ", and has the kernel poll every second meanwhile" : "");
}

const struct check mce_check = {
    .name = "mce",
    .summary = "Follow the kernel log for machine checks and ECC errors",
    .subject = "machine checks and ECC errors",
    .target = TARGET_HOST,
    .watch = true,
    .options = OPTION_TABLE(struct mce_config, options),
    .findings = &mce_findings,
    .plan = plan,
    .probe = probe,
    .run = run,
};
