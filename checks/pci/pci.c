#include <math.h>

#include "checks/check.h"
#include "checks/pci/describe.h"
#include "checks/pci/history.h"
#include "lib/clock.h"
#include "lib/os/pci.h"

/* Longer than a link takes to retrain. */
#define SETTLE_SECONDS 0.5
/* While a link's verdict hangs on seeing it under load, even a short load must not be missed. */
#define CLOSE_WATCH_SECONDS 1.0

enum slow_verdict {
    SLOW_FAILS,
    SLOW_WARNS
};

struct pci_config {
    double interval;
    unsigned on_slow;
};

static const char *const slow_verdicts[] = {[SLOW_FAILS] = "fail", [SLOW_WARNS] = "warn", NULL};

static const struct option_spec pci_options[] = {
    OPTION_DURATION(struct pci_config, interval, "10s", .min = "100ms", .max = "1h",
                    .help = "Time between samples, as a watch or in a timed stage"),
    OPTION_CHOICE(struct pci_config, on_slow, "fail", .choices = slow_verdicts,
                  .help = "What a slow or narrow path to a storage controller does"),
};

/* Release the tree whatever the outcome. */
static enum outcome read_tree(struct step *step, struct pci_tree *tree, struct error *error)
{
    if (!os_pci_read(tree, error)) {
        return outcome_of_error(error);
    }
    if (tree->count == 0) {
        return step_ends(OUTCOME_ABSENT, error, "the system shows no PCI bus");
    }
    for (size_t i = 0; i < tree->count; i++) {
        if (tree->functions[i].answers) {
            pci_describe_blind_spots(step, tree);
            return OUTCOME_DONE;
        }
    }
    return step_ends(OUTCOME_INCOMPLETE, error, "no PCI device's registers can be read");
}

static enum outcome pci_probe(struct step *step, struct error *error)
{
    struct pci_tree tree;
    enum outcome outcome = read_tree(step, &tree, error);
    pci_tree_free(&tree);
    return outcome;
}

/* With a `dump_name`, the report also gets this sample's table and registers. */
static enum outcome sample(struct pci_history *history, const char *dump_name, struct error *error)
{
    struct step *step = history->step;
    struct pci_tree tree;
    enum outcome outcome = read_tree(step, &tree, error);
    if (outcome == OUTCOME_DONE) {
        pci_history_add(history, &tree, clock_seconds());
        step_measure_count(step, "samples", history->samples);
        step_measure_count(step, "functions", tree.count);
        step_measure_count(step, "functions_judged", pci_count_judged(&tree));
        if (dump_name != NULL) {
            pci_describe_tree(step, &tree, dump_name);
        }
    } else if (history->samples > 0) {
        /* It was there at the start, so an optional step must not be skipped now. */
        outcome = OUTCOME_INCOMPLETE;
    }
    pci_tree_free(&tree);
    return outcome;
}

/* A sample, and a second one if the first shows something new. */
static enum outcome look(struct pci_history *history, const char *dump_name, struct error *error)
{
    enum outcome outcome = sample(history, dump_name, error);
    if (outcome == OUTCOME_DONE && pci_history_in_doubt(history)) {
        clock_sleep(SETTLE_SECONDS);
        outcome = sample(history, NULL, error);
    }
    step_progress(history->step, "sampling", -1, 0);
    return outcome;
}

/* False when the watch is over. */
static bool wait_for_sample(const struct pci_history *history, double interval)
{
    struct step *step = history->step;
    if (pci_history_awaits_load(history)) {
        interval = fmin(interval, CLOSE_WATCH_SECONDS);
    }
    return step_sleep(step, fmin(interval, step_time_left(step))) && step_time_left(step) > 0;
}

static enum outcome watch(struct pci_history *history, double interval, struct error *error)
{
    step_allow_silence(history->step, interval + 300);
    while (wait_for_sample(history, interval)) {
        enum outcome outcome = look(history, NULL, error);
        if (outcome != OUTCOME_DONE) {
            return outcome;
        }
    }
    return look(history, "config-end.dump", error);
}

static enum outcome pci_run(struct step *step, struct error *error)
{
    const struct pci_config *config = step_config(step);
    double start = clock_seconds();
    struct pci_history history = {.step = step, .speed_only_warns = config->on_slow == SLOW_WARNS};
    enum outcome outcome = look(&history, "config.dump", error);
    if (outcome == OUTCOME_DONE && (step_is_watch(step) || step_duration(step) > 0)) {
        outcome = watch(&history, config->interval, error);
    }
    pci_history_finish(&history);
    step_measure(step, "seconds", clock_seconds() - start);
    return outcome;
}

const struct check pci_check = {
    .name = "pci",
    .summary = "Compare the speed of PCI, PCI-X and PCIe paths with what they support",
    .subject = "PCI bus and link speeds",
    .target = TARGET_HOST,
    .watch = true,
    .options = OPTION_TABLE(struct pci_config, pci_options),
    .findings = &pci_findings,
    .probe = pci_probe,
    .run = pci_run,
};
