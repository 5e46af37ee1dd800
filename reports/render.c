#include "reports/render.h"

#include <string.h>

const struct report_format report_formats[] = {
    {"text", "report.txt", render_text},
    {"json", "report.json", render_json},
    {"html", "report.html", render_html},
    {"junit", NULL, render_junit},
    {"csv", NULL, render_csv},
    {"ocp", NULL, render_ocp},
    {NULL, NULL, NULL},
};

const struct report_format *report_format_find(const char *name, struct error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct report_format *format = report_formats; format->name != NULL; format++) {
        if (name_equal(name, format->name)) {
            return format;
        }
        suggestion_offer(&suggestion, format->name);
    }
    suggestion_error(&suggestion, error, "unknown format '%.60s'", name);
    return NULL;
}

void render_json(json_t *report, struct buffer *text)
{
    size_t start = text->length;
    json_add_pretty(text, report);
    /* "simulated" is the first key, and belongs on the first line. */
    if (get_bool(report, "simulated") && text->data[start + 1] == '\n') {
        text->data[start + 1] = ' ';
    }
}
