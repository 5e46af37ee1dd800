#include "reports/html/page.h"

#include <stdlib.h>
#include <string.h>

#include "reports/wording.h"

/* A longer text may wrap; a serial or a quantity must not. */
#define LONGEST_UNBROKEN 28U
#define MOST_NARROW_COLUMNS 6U

void page_open(struct buffer *html, const char *title)
{
    markup(html,
           "<!DOCTYPE html><html lang=\"en\"><head><meta charset=\"utf-8\"><title>%s</title>\n"
           "<meta http-equiv=\"Content-Security-Policy\" "
           "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<style>\n",
           title);
    page_style(html);
    markup(html, "</style></head>\n<body><main>\n");
}

void page_close(struct buffer *html)
{
    markup(html, "</main></body></html>\n");
}

void page_badge(struct buffer *html, const char *name)
{
    markup(html, "<span class=\"badge %s\">%s</span>", name, name);
}

static void add_cell(struct buffer *html, const char *name, const json_t *value, bool numeric)
{
    char *text = word_value(name, value);
    markup(html, numeric                           ? "<td class=\"number\">"
                 : strlen(text) > LONGEST_UNBROKEN ? "<td class=\"long\">"
                                                   : "<td>");
    if (text_equal(name, "verdict") && text[0] != '\0') {
        page_badge(html, text);
    } else {
        markup_text(html, text);
    }
    markup(html, "</td>");
    free(text);
}

/* Indentation needs a fixed pitch to show. */
static const char *style_of(const json_t *rows, json_t *columns)
{
    const char *first = json_object_iter_key(json_object_iter(columns));
    for (size_t i = 0; first != NULL && i < json_array_size(rows); i++) {
        if (get_text(json_array_get(rows, i), first)[0] == ' ') {
            return "wide tree";
        }
    }
    return json_object_size(columns) > MOST_NARROW_COLUMNS ? "wide" : "narrow";
}

void page_table(struct buffer *html, const char *title, const json_t *rows)
{
    if (json_array_size(rows) == 0) {
        return;
    }
    json_t *columns = word_columns(rows);
    markup(html, "<div class=\"table\">");
    if (title[0] != '\0') {
        markup(html, "<h5>%s</h5>", title);
    }
    markup(html, "<table class=\"%s\"><thead><tr>", style_of(rows, columns));
    const char *name = NULL;
    json_t *sample = NULL;
    json_object_foreach (columns, name, sample) {
        markup(html, json_is_number(sample) ? "<th class=\"number\">%s</th>" : "<th>%s</th>",
               word_name(name).text);
    }
    markup(html, "</tr></thead><tbody>\n");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        /* A row that has a value before and after stands out if they differ. */
        const json_t *after = json_object_get(row, "after");
        bool changed = after != NULL && !json_equal(json_object_get(row, "before"), after);
        markup(html, changed ? "<tr class=\"changed\">" : "<tr>");
        json_object_foreach (columns, name, sample) {
            add_cell(html, name, json_object_get(row, name), json_is_number(sample));
        }
        markup(html, "</tr>\n");
    }
    markup(html, "</tbody></table></div>\n");
    json_decref(columns);
}

static void add_grid(struct buffer *html, json_t *members, bool worded)
{
    if (json_object_size(members) == 0) {
        return;
    }
    markup(html, "<dl>");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (members, name, value) {
        char *text = word_value(name, value);
        if (text[0] != '\0') {
            struct phrase words = word_name(name);
            markup(html, "<div><dt>%s</dt><dd>%s</dd></div>", worded ? words.text : name, text);
        }
        free(text);
    }
    markup(html, "</dl>\n");
}

void page_values(struct buffer *html, json_t *values)
{
    add_grid(html, values, true);
}

void page_facts(struct buffer *html, json_t *facts)
{
    add_grid(html, facts, false);
}
