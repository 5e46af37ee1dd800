/* The report as plain text, the most important first. */
#include <stdlib.h>

#include "lib/layout.h"
#include "lib/units.h"
#include "reports/render.h"
#include "reports/report.h"
#include "reports/wording.h"

/* Of one code and part. report.json has them all. */
#define FINDINGS_SHOWN 3U

static void add_heading(struct buffer *text, const char *heading)
{
    buffer_printf(text, "\n%s\n", heading);
}

static void add_failed_parts(json_t *report, struct buffer *text)
{
    size_t i = 0;
    json_t *part = NULL;
    json_array_foreach (json_object_get(report, "parts"), i, part) {
        if (verdict_from_name(get_text(part, "verdict")) == VERDICT_FAIL) {
            char *drive = word_drive(part);
            layout_wrap(text, 0, 8, "Failed: %s%s%s", get_text(part, "id"),
                        drive[0] != '\0' ? ", " : "", drive);
            free(drive);
        }
    }
}

static json_t *group_findings(json_t *findings, enum severity severity)
{
    json_t *groups = json_object();
    size_t i = 0;
    json_t *finding = NULL;
    json_array_foreach (findings, i, finding) {
        if (severity_from_name(get_text(finding, "severity")) == severity) {
            char *key = text_printf("%s %s", get_text(finding, "code"), get_text(finding, "part"));
            json_t *group = json_object_get(groups, key);
            append(group != NULL ? group : put(groups, key, json_array()), json_incref(finding));
            free(key);
        }
    }
    return groups;
}

static void add_group(const json_t *group, const json_t *parts, struct buffer *text)
{
    size_t more = 0;
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *finding = json_array_get(group, i);
        if (i < FINDINGS_SHOWN) {
            char *line = word_finding(finding, parts);
            layout_wrap(text, 2, 7, "%s", line);
            free(line);
        } else {
            more += MAX_OF(1, (size_t)get_count(finding, "count"));
        }
    }
    if (more > 0) {
        layout_wrap(text, 7, 7, "And %zu more like this.", more);
    }
    layout_wrap(text, 7, 7, "%s", get_text(json_array_get(group, 0), "advice"));
}

static void add_findings(json_t *report, struct buffer *text)
{
    json_t *findings = json_object_get(report, "findings");
    if (json_array_size(findings) > 0) {
        add_heading(text, "Findings");
    }
    for (int severity = SEVERITY_FAIL; severity >= SEVERITY_INFO; severity--) {
        json_t *groups = group_findings(findings, (enum severity)severity);
        const char *key = NULL;
        json_t *group = NULL;
        json_object_foreach (groups, key, group) {
            add_group(group, json_object_get(report, "parts"), text);
        }
        json_decref(groups);
    }
}

void render_text_digest(json_t *report, struct buffer *text)
{
    const char *profile = get_text(report, "profile");
    const char *host = get_text(report, "host");
    layout_line(text, "%s%s%s%s%s%s", verdict_label(report_verdict(report)),
                profile[0] != '\0' ? ": " : "", profile, host[0] != '\0' ? " on " : "", host,
                get_bool(report, "simulated") ? " (simulated: no result for real hardware)" : "");
    add_failed_parts(report, text);
    add_findings(report, text);
    json_t *gaps = json_object_get(report, "not_tested");
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        if (i == 0) {
            add_heading(text, "Not tested");
        }
        char *line = word_gap(json_array_get(gaps, i));
        layout_wrap(text, 2, 4, "%s", line);
        free(line);
    }
}

static void add_parts(json_t *parts, struct buffer *text)
{
    if (json_array_size(parts) == 0) {
        return;
    }
    json_t *rows = json_array();
    size_t i = 0;
    json_t *part = NULL;
    json_array_foreach (parts, i, part) {
        char *drive = word_drive(part);
        LAYOUT_ROW(rows, get_text(part, "verdict"), get_text(part, "id"), drive);
        free(drive);
    }
    add_heading(text, "Parts");
    layout_table(text, 2, rows);
}

static void add_run(json_t *report, struct buffer *text)
{
    if (json_object_get(report, "run") == NULL) {
        return;
    }
    json_t *rows = json_array();
    LAYOUT_ROW(rows, "run", get_text(report, "run"));
    LAYOUT_ROW(rows, "started", get_text(report, "started"));
    LAYOUT_ROW(rows, "ended", get_text(report, "ended"));
    LAYOUT_ROW(rows, "time under test", format_duration(get_real(report, "seconds")).text);
    LAYOUT_ROW(rows, "system", get_text(report, "system"));
    LAYOUT_ROW(rows, "qualify", get_text(report, "version"));
    const char *key = NULL;
    json_t *note = NULL;
    json_object_foreach (json_object_get(report, "notes"), key, note) {
        LAYOUT_ROW(rows, key, text_of(note));
    }
    add_heading(text, "Run");
    layout_table(text, 2, rows);
}

static void add_table(const json_t *table, size_t indent, struct buffer *text)
{
    json_t *given = json_object_get(table, "rows");
    json_t *columns = json_object();
    for (size_t i = 0; i < json_array_size(given); i++) {
        json_object_update(columns, json_array_get(given, i));
    }
    json_t *rows = json_array();
    for (size_t i = 0; i <= json_array_size(given); i++) {
        json_t *row = append(rows, json_array());
        const char *name = NULL;
        json_t *unused = NULL;
        json_object_foreach (columns, name, unused) {
            char *cell =
                i == 0 ? must_copy(word_name(name).text)
                       : word_value(name, json_object_get(json_array_get(given, i - 1), name));
            append(row, json_text(cell));
            free(cell);
        }
    }
    json_decref(columns);
    if (json_array_size(given) == 0) {
        json_decref(rows);
        return;
    }
    layout_wrap(text, indent, indent, "%s:", get_text(table, "title"));
    layout_table(text, indent + 2, rows);
}

static void add_tables(const json_t *owner, size_t indent, struct buffer *text)
{
    const json_t *tables = json_object_get(owner, "tables");
    for (size_t i = 0; i < json_array_size(tables); i++) {
        add_table(json_array_get(tables, i), indent, text);
    }
}

static void add_step(json_t *step, struct buffer *text)
{
    const char *reason = get_text(step, "reason");
    layout_wrap(text, 2, 6, "%s, %s %s: %s%s%s", get_text(step, "stage"), get_text(step, "check"),
                get_text(step, "target"), get_text(step, "verdict"), reason[0] != '\0' ? ": " : "",
                reason);
    struct buffer values = {0};
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(step, "measurements"), name, value) {
        if ((get_count(step, "attempts") > 0 || !text_equal(name, "seconds")) &&
            (!text_starts_with(name, "bytes_") || json_number_value(value) > 0)) {
            char *shown = word_value(name, value);
            buffer_printf(&values, "%s%s %s", values.length > 0 ? "; " : "",
                          text_equal(name, "seconds") ? "time" : word_name(name).text, shown);
            free(shown);
        }
    }
    layout_wrap(text, 6, 6, "%s", buffer_text(&values));
    buffer_free(&values);
    add_tables(step, 6, text);
}

void render_text(json_t *report, struct buffer *text)
{
    render_text_digest(report, text);
    add_parts(json_object_get(report, "parts"), text);
    add_run(report, text);
    add_heading(text, "Steps");
    json_t *steps = json_object_get(report, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        add_step(json_array_get(steps, i), text);
    }
    add_tables(report, 2, text);
}
