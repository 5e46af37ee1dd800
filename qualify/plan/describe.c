/* A plan in words. */
#include <stdlib.h>

#include "lib/layout.h"
#include "lib/units.h"
#include "qualify/plan/plan.h"
#include "reports/gaps.h"
#include "reports/wording.h"

static const json_t *settlement(const struct job *job)
{
    return json_object_get(job->plan, "settled");
}

static void add_stage(const struct summary *summary, size_t number, struct buffer *text)
{
    json_t *rows = json_array();
    for (const struct job *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        if (get_count(job->plan, "stage") != number) {
            continue;
        }
        double seconds = number > 0 ? job_seconds_left(job) : 0;
        const char *note = get_text(job->plan, "note");
        LAYOUT_ROW(rows, get_text(job->plan, "check"), get_text(job->plan, "target"),
                   seconds > 0 ? format_duration(seconds).text : "",
                   settlement(job) != NULL ? "will not run" : note);
    }
    const json_t *stage = json_array_get(json_object_get(summary->plan, "stages"), number - 1);
    if (json_array_size(rows) > 0) {
        buffer_printf(text, "\n");
        layout_line(text, "%s%s",
                    number > 0 ? phrase_printf("Stage %zu: ", number).text : "Watches",
                    get_text(stage, "name"));
    }
    layout_table(text, 2, rows);
}

static void add_erasures(const struct summary *summary, struct buffer *text)
{
    json_t *erased = json_object();
    for (const struct job *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        if (get_bool(job->plan, "writes") && settlement(job) == NULL) {
            put(erased, get_text(job->plan, "target"), json_incref(job_target(summary, job)));
        }
    }
    layout_line(text,
                json_object_size(erased) > 0 ? "Will be ERASED:" : "No drive will be erased.");
    const char *id = NULL;
    json_t *target = NULL;
    json_object_foreach (erased, id, target) {
        char *drive = word_drive(target);
        const char *contents = get_text(target, "contents");
        bool is_tape = text_equal(get_text(target, "kind"), "tape");
        layout_wrap(text, 2, 4, "%s%s: %s%s%s", is_tape ? "the cartridge in " : "", id, drive,
                    contents[0] != '\0' ? ". It holds " : "", contents);
        free(drive);
    }
    json_decref(erased);
}

static json_t *gaps_to_be_closed(const struct summary *summary)
{
    json_t *closed = json_object();
    for (const struct job *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        const json_t *aims = json_object_get(job->plan, "will_test");
        for (size_t i = 0; i < json_array_size(aims); i++) {
            gaps_close(closed, text_of(json_array_get(aims, i)), job);
        }
    }
    return closed;
}

/* Gives the number that keep the run from passing. */
static size_t gather_gaps(const struct summary *summary, json_t *gaps, bool only_fatal)
{
    size_t fatal = 0;
    json_t *closed = gaps_to_be_closed(summary);
    for (const struct job *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        const char *subject = get_text(job->plan, "subject");
        bool is_fatal = text_equal(get_text(settlement(job), "verdict"), "incomplete");
        fatal += is_fatal;
        if (settlement(job) != NULL && (is_fatal || !only_fatal)) {
            gaps_add(gaps, subject, get_text(settlement(job), "reason"), job);
        }
        if (get_text(job->plan, "doubt")[0] != '\0') {
            gaps_add(gaps, subject, get_text(job->plan, "doubt"), job);
        }
        if (!only_fatal) {
            gaps_add_all(gaps, json_object_get(job->plan, "not_tested"), job, closed);
        }
    }
    if (!only_fatal) {
        gaps_add_all(gaps, json_object_get(summary->plan, "not_tested"), NULL, NULL);
    }
    json_decref(closed);
    return fatal;
}

static void add_gaps(const struct summary *summary, bool only_fatal, struct buffer *text)
{
    json_t *gaps = json_object();
    size_t fatal = gather_gaps(summary, gaps, only_fatal);
    if (json_object_size(gaps) > 0) {
        layout_line(text, "Will not be tested:");
    }
    const char *key = NULL;
    json_t *gap = NULL;
    json_object_foreach (gaps, key, gap) {
        char *line = word_gap(gap);
        layout_wrap(text, 2, 4, "%s", line);
        free(line);
    }
    if (fatal > 0) {
        layout_line(text, "A required step cannot run, so this run can be INCOMPLETE at best.");
    }
    json_decref(gaps);
}

static void add_manifest(const json_t *plan, struct buffer *text)
{
    const json_t *events = json_object_get(plan, "manifest_events");
    bool agrees = events != NULL;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (text_equal(get_text(event, "type"), "finding")) {
            char *line = word_finding(event, NULL);
            layout_line(text, "%s", line);
            free(line);
            agrees = false;
        }
    }
    if (agrees) {
        layout_line(text, "The drives agree with the packing list.");
    }
}

static void describe(json_t *plan, bool briefly, struct buffer *text)
{
    struct summary summary = summary_of_plan(plan);
    double seconds = summary_seconds_left(&summary);
    layout_line(text, "Profile %s%s%s", get_text(plan, "profile"), seconds > 0 ? ", about " : "",
                seconds > 0 ? format_duration(seconds).text : "");
    size_t stages = json_array_size(json_object_get(plan, "stages"));
    for (size_t number = 0; !briefly && number <= stages; number++) {
        add_stage(&summary, number, text);
    }
    buffer_printf(text, "%s", briefly ? "" : "\n");
    add_erasures(&summary, text);
    add_gaps(&summary, briefly, text);
    if (!briefly) {
        add_manifest(plan, text);
    }
    summary_free(&summary);
}

void plan_describe(json_t *plan, struct buffer *text)
{
    describe(plan, false, text);
}

void plan_describe_briefly(json_t *plan, struct buffer *text)
{
    describe(plan, true, text);
}
