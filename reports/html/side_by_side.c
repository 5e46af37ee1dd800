/* The targets of one step, in one table and in one chart for each series. */
#include <stdlib.h>

#include "reports/highlights.h"
#include "reports/html/chart.h"
#include "reports/html/sections.h"
#include "reports/wording.h"

#define MOST_COLUMNS 14U

/* What all targets have in common is said once, which leaves the table to their differences. */
static void add_comparison(struct buffer *html, const json_t *steps)
{
    json_t *highlights = highlights_of(steps, MOST_COLUMNS);
    json_t *common = json_object();
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *row = append(rows, json_object());
        put_text(row, "verdict", get_text(json_array_get(steps, i), "verdict"));
        put_text(row, "part", get_text(json_array_get(steps, i), "target"));
    }
    const char *name = NULL;
    json_t *values = NULL;
    json_object_foreach (highlights, name, values) {
        char *range = word_range(name, values);
        char *first = word_value(name, json_array_get(values, 0));
        bool is_common =
            text_equal(range, first) && json_array_size(values) == json_array_size(rows);
        if (is_common) {
            put_text(common, name, range);
        }
        for (size_t i = 0; !is_common && i < json_array_size(steps); i++) {
            const json_t *step = json_array_get(steps, i);
            json_t *value = json_object_get(json_object_get(step, "measurements"), name);
            if (value != NULL && get_count(step, "attempts") > 0) {
                put(json_array_get(rows, i), name, json_incref(value));
            }
        }
        free(first);
        free(range);
    }
    page_values(html, common);
    page_table(html, "", rows);
    json_decref(rows);
    json_decref(common);
    json_decref(highlights);
}

static void add_overlays(struct buffer *html, const json_t *steps)
{
    json_t *charts = json_object();
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const json_t *series = json_object_get(step, "series");
        for (size_t j = 0; j < json_array_size(series); j++) {
            json_t *copy = json_copy(json_array_get(series, j));
            struct phrase title = word_name(get_text(copy, "name"));
            put_text(copy, "name", get_text(step, "target"));
            put_bool(copy, "marked", text_equal(get_text(step, "verdict"), "fail"));
            group_add(charts, title.text, copy);
            json_decref(copy);
        }
    }
    markup(html, "<div class=\"charts\">");
    /* Curves first: histograms of many parts are tall, and so stand beside one another. */
    for (int histograms = 0; histograms < 2; histograms++) {
        const char *title = NULL;
        json_t *series = NULL;
        json_object_foreach (charts, title, series) {
            if (series_is_histogram(json_array_get(series, 0)) == (histograms == 1)) {
                chart_add(html, title, series);
            }
        }
    }
    markup(html, "</div>\n");
    json_decref(charts);
}

void html_add_side_by_side(struct buffer *html, const json_t *steps)
{
    add_comparison(html, steps);
    add_overlays(html, steps);
}
