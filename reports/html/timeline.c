/* A bar for each step of the profile, a mark for each finding, and a line for each break. */
#include "reports/timeline.h"

#include <math.h>

#include "reports/html/axis.h"
#include "reports/html/sections.h"

#define ROW_HEIGHT 20U
#define MOST_EVENTS 60U
/* Marks closer than this share of the run, in percent, would hide one another. */
#define MARK_SPACING 0.5

static void add_bar(struct buffer *html, const json_t *steps, const struct axis *time, size_t row)
{
    double start = INFINITY;
    double end = 0;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        if (get_count(step, "attempts") > 0) {
            start = fmin(start, get_real(step, "start_seconds"));
            end = fmax(end, get_real(step, "end_seconds"));
        }
    }
    const json_t *first = json_array_get(steps, 0);
    const char *stage = get_text(first, "stage");
    const char *check = get_text(first, "check");
    plot_row_label(html,
                   text_equal(stage, check) ? check : phrase_printf("%.40s: %s", stage, check).text,
                   row * ROW_HEIGHT + ROW_HEIGHT / 2);
    if (start <= end) {
        double left = axis_place(time, start);
        buffer_printf(html,
                      "<rect class=\"span %s\" x=\"%.2f%%\" width=\"%.2f%%\" y=\"%zu\" "
                      "height=\"%u\"/>\n",
                      steps_verdict(steps), left, fmax(0.4, axis_place(time, end) - left),
                      row * ROW_HEIGHT + 3, ROW_HEIGHT - 6);
    }
}

static void add_marks(struct buffer *html, const json_t *findings, const struct axis *time,
                      size_t row)
{
    static const char *const lowest_first[] = {"warn", "fail"};
    for (size_t layer = 0; layer < COUNT_OF(lowest_first); layer++) {
        double last = -INFINITY;
        for (size_t i = 0; i < json_array_size(findings); i++) {
            const json_t *finding = json_array_get(findings, i);
            double place = axis_place(time, get_real(finding, "at_seconds"));
            if (!text_equal(get_text(finding, "severity"), lowest_first[layer]) ||
                fabs(place - last) < MARK_SPACING) {
                continue;
            }
            last = place;
            buffer_printf(html, "<circle class=\"%s\" cx=\"%.1f%%\" cy=\"%zu\" r=\"%zu\">",
                          lowest_first[layer], place, row * ROW_HEIGHT + ROW_HEIGHT / 2,
                          4 + 2 * layer);
            markup(html, "<title>%s %s</title></circle>\n", get_text(finding, "code"),
                   get_text(finding, "part"));
        }
    }
}

static size_t add_breaks(struct buffer *html, const json_t *timeline, const struct axis *time)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(timeline); i++) {
        const json_t *event = json_array_get(timeline, i);
        if (text_equal(get_text(event, "event"), "resume")) {
            double place = axis_place(time, get_real(event, "at_seconds"));
            buffer_printf(html, "<line class=\"break\" x1=\"%.1f%%\" x2=\"%.1f%%\" y2=\"100%%\">",
                          place, place);
            markup(html, "<title>%s</title></line>\n", get_text(event, "message"));
            count++;
        }
    }
    return count;
}

void html_add_timeline(struct buffer *html, json_t *report, const json_t *groups)
{
    struct axis time = {"time under test", "seconds", .high = get_real(report, "seconds")};
    axis_settle(&time);
    json_t *by_job = group_by(json_object_get(report, "findings"), "job");
    const json_t *of_the_run = json_object_get(by_job, "");
    size_t rows = json_array_size(groups);
    markup(html, "<h2 id=\"timeline\">Timeline</h2>\n<figure>");
    plot_open(html, &time, NULL, (rows + (of_the_run != NULL ? 1 : 0)) * ROW_HEIGHT);
    size_t breaks = add_breaks(html, json_object_get(report, "timeline"), &time);
    for (size_t row = 0; row < rows; row++) {
        const json_t *steps = json_array_get(groups, row);
        add_bar(html, steps, &time, row);
        for (size_t i = 0; i < json_array_size(steps); i++) {
            add_marks(html, findings_of_step(by_job, json_array_get(steps, i)), &time, row);
        }
    }
    if (of_the_run != NULL) {
        plot_row_label(html, "the run itself", rows * ROW_HEIGHT + ROW_HEIGHT / 2);
        add_marks(html, of_the_run, &time, rows);
    }
    plot_close(html);
    markup(html, "<div class=\"legend\">%s%s</div></figure>\n",
           json_object_size(by_job) > 0 ? "A large dot is a failure, and a small one a warning. "
                                        : "",
           breaks > 0 ? "At a dashed line the run was resumed, after a stop or a reboot." : "");
    json_t *events = timeline_events(report, MOST_EVENTS);
    page_table(html, "", events);
    json_decref(events);
    json_decref(by_job);
}
