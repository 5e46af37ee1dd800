#include "checks/mce/sel_source.h"

#include <errno.h>

#include "checks/mce/config.h"
#include "checks/mce/sel.h"
#include "lib/clock.h"
#include "lib/ipmi.h"
#include "lib/units.h"

#define ASK_EVERY_SECONDS 20.0
#define INFO_SECONDS 60.0
#define LISTING_SECONDS 180.0
#define EVIDENCE_BYTES (256 * KIB)
#define THE_LOG "the BMC's event log"

/* The summary holds the times of the last change, and is much quicker to get than the records. */
static void fetch(struct sel_source *source, const char *command, bool in_any_case)
{
    struct buffer info = {0};
    source->is_new = false;
    source->failed = !ipmi_run("sel info", INFO_SECONDS, &info, &source->error);
    if (!source->failed &&
        (in_any_case || !text_equal(buffer_text(&info), buffer_text(&source->info)))) {
        buffer_free(&source->listing);
        source->is_new = ipmi_run(command, LISTING_SECONDS, &source->listing, &source->error);
        source->failed = !source->is_new;
    }
    buffer_free(&source->info);
    if (source->failed) {
        buffer_free(&info);
    }
    source->info = info;
}

static void *ask(void *context)
{
    struct sel_source *source = context;
    /* Within one second, a full log can trade its oldest record for a new one unnoticed. */
    fetch(source, "sel elist", sel_is_full(buffer_text(&source->info)));
    atomic_store(&source->answered, true);
    return NULL;
}

static void note_if_full(const struct sel_source *source)
{
    if (sel_is_full(buffer_text(&source->info))) {
        step_not_tested(source->step, "new records in " THE_LOG,
                        "it is full, and the BMC may be dropping them; save it, and empty it with "
                        "`ipmitool sel clear`");
    }
}

void sel_source_open(struct sel_source *source, bool briefly)
{
    const struct mce_config *config = step_config(source->step);
    source->present = ipmi_is_available(&source->error);
    if (!source->present) {
        if (source->error.code != ENODEV) {
            step_not_tested(source->step, THE_LOG, "%s", source->error.message);
        }
        return;
    }
    if (!config->bmc) {
        source->present = false;
        step_not_tested(source->step, THE_LOG, "the option bmc is off");
        return;
    }
    fetch(source, briefly ? "sel list" : "sel elist", true);
    source->next_question = clock_seconds() + ASK_EVERY_SECONDS;
    note_if_full(source);
    if (source->is_new) {
        source->mark = sel_mark(buffer_text(&source->listing));
    }
}

void sel_source_take_past(struct sel_source *source, const char *mark, struct event_sink sink)
{
    const char *listing = buffer_text(&source->listing);
    if (source->is_new) {
        sel_decode(listing, mark[0] != '\0' ? sel_after(listing, mark) : NULL, sink);
    }
    if (mark[0] != '\0') {
        source->mark = phrase_printf("%s", mark);
    }
}

void sel_source_note_late_start(const struct sel_source *source)
{
    step_not_tested(source->step, "the first part of the run in " THE_LOG,
                    "the BMC did not answer at the start, so old records cannot be told from new "
                    "ones");
}

static void take_news(struct sel_source *source, struct event_sink sink)
{
    if (!source->is_new) {
        return;
    }
    source->is_new = false;
    note_if_full(source);
    const char *listing = buffer_text(&source->listing);
    if (source->mark.text[0] == '\0') {
        sel_source_note_late_start(source);
    } else if (*sel_after(listing, source->mark.text) != '\0') {
        sel_decode(sel_after(listing, source->mark.text), NULL, sink);
        size_t kept = MIN_OF(source->listing.length, EVIDENCE_BYTES);
        step_evidence(source->step, "bmc-event-log.txt", listing + source->listing.length - kept,
                      kept);
    }
    /* An answer without records may be a BMC's hiccup, after which the old ones would look new. */
    struct phrase mark = sel_mark(listing);
    if (source->mark.text[0] == '\0' || !text_equal(mark.text, SEL_START)) {
        source->mark = mark;
    }
}

static void start_asking(struct sel_source *source)
{
    atomic_store(&source->answered, false);
    source->asking = pthread_create(&source->thread, NULL, ask, source) == 0;
    if (!source->asking) {
        ask(source);
    }
}

static void end_asking(struct sel_source *source)
{
    if (source->asking) {
        pthread_join(source->thread, NULL);
        source->asking = false;
    }
    source->next_question = clock_seconds() + ASK_EVERY_SECONDS;
}

void sel_source_look(struct sel_source *source, struct event_sink sink)
{
    if (source->asking && atomic_load(&source->answered)) {
        end_asking(source);
    }
    if (source->present && !source->asking) {
        take_news(source, sink);
        if (clock_seconds() >= source->next_question) {
            start_asking(source);
        }
    }
}

static void await_answer(struct sel_source *source, struct event_sink sink)
{
    /* ipmitool has a time limit, so this is no hang. */
    while (source->asking && !atomic_load(&source->answered)) {
        step_progress(source->step, "reading " THE_LOG, -1, 0);
        clock_sleep(0.02);
    }
    end_asking(source);
    take_news(source, sink);
}

void sel_source_last_look(struct sel_source *source, struct event_sink sink)
{
    if (!source->present) {
        return;
    }
    await_answer(source, sink);
    start_asking(source);
    await_answer(source, sink);
    if (source->failed) {
        step_not_tested(source->step, THE_LOG, "%s", source->error.message);
    }
}

void sel_source_close(struct sel_source *source)
{
    end_asking(source);
    buffer_free(&source->info);
    buffer_free(&source->listing);
}
