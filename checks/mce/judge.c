#include "checks/mce/judge.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "checks/mce/config.h"
#include "checks/mce/merge.h"
#include "checks/mce/wording.h"

/* A failing DIMM can name thousands of pages. Further parts are counted together. */
#define MAX_PARTS 100
/* A part is reported again whenever its count has grown by this factor. */
#define REPORT_GROWTH 10

static const struct finding_type types[EVENT_CLASS_COUNT] = {
    [EVENT_MCE_CORRECTED] =
        {"mce.corrected", SEVERITY_FAIL,
         "A processor reported a hardware error, and no data was lost",
         "For a memory error, swap DIMMs and see whether it follows one. Otherwise undo any "
         "overclocking, update the firmware, and then suspect the processor."},
    [EVENT_MCE_UNCORRECTED] =
        {"mce.uncorrected", SEVERITY_FAIL,
         "A processor reported a hardware error that it could not correct",
         "Keep this machine out of service. Look for the part in the BMC's event log, and swap "
         "DIMMs, then the processor, until the error moves."},
    [EVENT_ECC_CORRECTED] =
        {"memory.ecc_corrected", SEVERITY_FAIL, "ECC corrected an error in RAM",
         "Move the DIMM to another slot and run again. If the errors follow it, "
         "replace it; if they stay, suspect the slot or the processor."},
    [EVENT_ECC_UNCORRECTED] = {"memory.ecc_uncorrected", SEVERITY_FAIL,
                               "RAM lost data that ECC could not correct",
                               "Replace the DIMM. If none is named, look in the BMC's event log."},
};

const struct finding_table mce_findings = {types, COUNT_OF(types)};

static const char *const measurement_names[EVENT_CLASS_COUNT] = {
    [EVENT_MCE_CORRECTED] = "corrected_machine_checks",
    [EVENT_MCE_UNCORRECTED] = "uncorrected_machine_checks",
    [EVENT_ECC_CORRECTED] = "corrected_ecc_errors",
    [EVENT_ECC_UNCORRECTED] = "uncorrected_ecc_errors",
};

/* The errors of one class in one part. */
struct tally {
    struct phrase part;
    struct event latest;
    uint64_t count;
    uint64_t reported; /* the count at the last finding */
    bool failed;
};

struct mce_judge {
    struct step *step;
    enum period period;
    struct merger merger;
    uint64_t limits[EVENT_CLASS_COUNT];
    uint64_t totals[EVENT_CLASS_COUNT];
    bool unexplained; /* the kernel noted machine checks and gave no details */
    struct tally tallies[MAX_PARTS + EVENT_CLASS_COUNT];
    size_t tally_count;
};

static struct tally *find_tally(struct mce_judge *judge, enum event_class class, const char *part)
{
    for (size_t i = 0; i < judge->tally_count; i++) {
        struct tally *tally = &judge->tallies[i];
        if (tally->latest.class == class && text_equal(tally->part.text, part)) {
            return tally;
        }
    }
    return NULL;
}

static struct tally *count_event(struct mce_judge *judge, const struct event *event)
{
    struct phrase part = event_part(event);
    struct tally *tally = find_tally(judge, event->class, part.text);
    if (tally == NULL && judge->tally_count >= MAX_PARTS) {
        part = phrase_printf("further parts");
        tally = find_tally(judge, event->class, part.text);
    }
    if (tally == NULL) {
        tally = &judge->tallies[judge->tally_count++];
        tally->part = part;
    }
    tally->latest = *event;
    tally->count += event->count;
    judge->totals[event->class] += event->count;
    return tally;
}

static void report(struct mce_judge *judge, struct tally *tally, const char *context)
{
    struct finding finding = {
        .type = &types[tally->latest.class],
        .part = tally->part.text,
        .only_warn = !tally->failed,
        .details = event_details(&tally->latest, tally->count),
    };
    char *description = event_describe(&tally->latest, tally->count);
    step_finding(judge->step, finding, "%s; %s", description, context);
    free(description);
    tally->reported = tally->count;
}

/* The notice stands for one machine check or for thousands, so it can only break a limit of 0. */
static void report_notice(struct mce_judge *judge)
{
    bool during = judge->period == DURING_THE_RUN;
    struct finding finding = {
        .type = &types[EVENT_MCE_CORRECTED],
        .part = "machine",
        .only_warn = !during || judge->limits[EVENT_MCE_CORRECTED] > 0,
        .advice = "mcelog, rasdaemon or the BMC's event log may have the details. To get them into "
                  "the kernel log, boot with mce=print_all and ras=cec_disable.",
    };
    step_finding(judge->step, finding,
                 "the kernel noted at least one machine check %s the run, without details; nothing "
                 "says that data was lost",
                 during ? "during" : "before");
}

static void judge_error(void *context, const struct event *event)
{
    struct mce_judge *judge = context;
    if (event->layer == LAYER_NOTICE) {
        if (!judge->unexplained) {
            report_notice(judge);
        }
        judge->unexplained = true;
        return;
    }
    struct tally *tally = count_event(judge, event);
    if (judge->period == BEFORE_THE_RUN) {
        return;
    }
    uint64_t total = judge->totals[event->class];
    uint64_t limit = judge->limits[event->class];
    /* An overflow proves one more error than was counted. */
    bool newly_failed = total + event->overflow > limit && !tally->failed;
    tally->failed |= newly_failed;
    if (newly_failed || tally->count / REPORT_GROWTH >= tally->reported) {
        struct phrase allowed = limit == UINT64_MAX ? phrase_printf("there is no limit")
                                                    : phrase_printf("the limit is %" PRIu64, limit);
        report(judge, tally,
               phrase_printf("the run has had %" PRIu64 ", and %s", total, allowed.text).text);
    }
    step_measure_count(judge->step, measurement_names[event->class], total);
}

struct mce_judge *mce_judge_create(struct step *step, enum period period)
{
    const struct mce_config *config = step_config(step);
    struct mce_judge *judge = must_alloc(1, sizeof *judge);
    judge->step = step;
    judge->period = period;
    judge->merger.sink = (struct event_sink){judge_error, judge};
    judge->limits[EVENT_MCE_CORRECTED] = config->max_corrected;
    judge->limits[EVENT_ECC_CORRECTED] = config->max_ecc_corrected;
    for (size_t i = 0; period == DURING_THE_RUN && i < EVENT_CLASS_COUNT; i++) {
        step_measure_count(step, measurement_names[i], 0);
    }
    return judge;
}

void mce_judge_event(struct mce_judge *judge, const struct event *event)
{
    merger_add(&judge->merger, event);
}

void mce_judge_advance(struct mce_judge *judge, double now)
{
    merger_advance(&judge->merger, now);
}

static void tabulate(const struct mce_judge *judge)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < judge->tally_count; i++) {
        json_t *row = append(rows, json_object());
        put_text(row, "part", judge->tallies[i].part.text);
        put_text(row, "code", types[judge->tallies[i].latest.class].code);
        put_count(row, "count", judge->tallies[i].count);
    }
    step_table(judge->step, "Errors by part", rows);
}

bool mce_judge_finish(struct mce_judge *judge, struct error *error)
{
    merger_advance(&judge->merger, INFINITY);
    bool certain = true;
    if (judge->period == BEFORE_THE_RUN) {
        for (size_t i = 0; i < judge->tally_count; i++) {
            report(judge, &judge->tallies[i], "this was before the run");
        }
    } else {
        uint64_t limit = judge->limits[EVENT_MCE_CORRECTED];
        certain = !judge->unexplained || limit == 0 || limit == UINT64_MAX ||
                  error_set(error,
                            "the kernel did not say how many machine checks it saw, so the limit "
                            "of %" PRIu64 " cannot be judged",
                            limit);
        if (judge->tally_count > 0) {
            tabulate(judge);
        }
    }
    free(judge);
    return certain;
}
