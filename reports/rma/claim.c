#include "reports/rma/claim.h"

#include <stdlib.h>
#include <string.h>

#include "reports/components.h"

#define CLAIM_FORMAT 1U

/* The volume that a RAID member was tested through; otherwise the part itself. */
static const char *tested_as(const json_t *part, const json_t *report)
{
    size_t i = 0;
    json_t *finding = NULL;
    json_array_foreach (json_object_get(report, "findings"), i, finding) {
        if (json_object_get(part, "device_type") != NULL &&
            text_equal(get_text(json_object_get(finding, "details"), "drive"),
                       get_text(part, "id"))) {
            const json_t *steps = json_object_get(report, "steps");
            return get_text(json_array_get(steps, get_count(finding, "job") - 1), "target");
        }
    }
    return get_text(part, "id");
}

bool claim_covers_step(const json_t *claim, const struct claim_request *request, const json_t *step)
{
    const json_t *part = json_object_get(claim, "part");
    const char *id = get_text(part, "id");
    const char *target = get_text(step, "target");
    const char *check = get_text(step, "check");
    const json_t *drive = find_by_text(json_object_get(request->report, "drives"), "id", target);
    for (size_t i = 0; i < request->behind.count; i++) {
        if (text_equal(target, request->behind.names[i])) {
            return true;
        }
    }
    if (json_object_get(part, "device_type") != NULL) {
        return text_equal(check, "smart") && text_equal(target, tested_as(part, request->report));
    }
    size_t i = 0;
    json_t *finding = NULL;
    json_array_foreach (json_object_get(request->report, "findings"), i, finding) {
        if (get_count(finding, "job") == get_count(step, "job") &&
            text_equal(get_text(finding, "part"), id)) {
            return true;
        }
    }
    return text_equal(target, id) || text_equal(get_text(drive, "controller"), id) ||
           (text_equal(get_text(part, "kind"), "dimm") && text_equal(check, "memory"));
}

static void copy_fields(json_t *to, const json_t *from, const char *const *fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        json_object_set(to, fields[i], json_object_get(from, fields[i]));
    }
}

static void add_test(json_t *claim, const json_t *step)
{
    static const char *const fields[] = {"check", "stage", "verdict", "reason", "watch"};
    static const char *const measured[] = {
        "seconds",          "bytes_read",       "bytes_written",   "self_test",
        "self_test_result", "coverage_percent", "power_on_seconds"};
    json_t *test = append(json_object_get(claim, "tests"), json_object());
    copy_fields(test, step, fields, COUNT_OF(fields));
    /* A volume's figures are not those of its member. */
    bool is_member = json_object_get(json_object_get(claim, "part"), "device_type") != NULL;
    copy_fields(test, json_object_get(step, "measurements"), measured,
                is_member ? 1 : COUNT_OF(measured));
}

static void note_temperature(json_t *claim, const json_t *celsius)
{
    if (json_number_value(celsius) > get_real(claim, "highest_celsius")) {
        put_real(claim, "highest_celsius", json_number_value(celsius));
    }
}

static void note_writes(json_t *claim, const json_t *step)
{
    const json_t *measured = json_object_get(step, "measurements");
    if (text_equal(get_text(measured, "fully_overwritten"), "yes")) {
        put_text(claim, "overwritten", "fully");
    } else if (get_bool(step, "writes") && text_equal(get_text(claim, "overwritten"), "no")) {
        put_text(claim, "overwritten", "partly");
    }
}

/* The earliest `before` and the latest `after`. Tape logs are all kept. */
static void note_evidence(json_t *claim, const json_t *step)
{
    json_t *files = json_object_get(claim, "evidence");
    char *prefix = must_copy(get_text(json_object_get(claim, "part"), "device_type"));
    for (char *comma = strchr(prefix, ','); comma != NULL; comma = strchr(comma, ',')) {
        *comma = '-';
    }
    size_t i = 0;
    json_t *evidence = NULL;
    json_array_foreach (json_object_get(step, "evidence"), i, evidence) {
        const char *file = get_text(evidence, "file");
        const char *name = path_name(file);
        if (!text_starts_with(name, prefix) || (prefix[0] != '\0' && name[strlen(prefix)] != '-')) {
            continue;
        }
        name += prefix[0] != '\0' ? strlen(prefix) + 1 : 0;
        bool wanted =
            text_starts_with(name, "smartctl-before")
                ? json_object_get(files, name) == NULL
                : text_starts_with(name, "smartctl-after") || text_starts_with(name, "logs-");
        if (wanted) {
            put_text(files, name, file);
        }
    }
    free(prefix);
}

static void add_tests(json_t *claim, const struct claim_request *request)
{
    const json_t *part = json_object_get(claim, "part");
    const char *kind = get_text(part, "kind");
    const char *id = get_text(part, "id");
    put(claim, "tests", json_array());
    put(claim, "evidence", json_object());
    if (text_equal(kind, "disk")) {
        put_text(claim, "overwritten", json_object_get(part, "device_type") ? "unknown" : "no");
    }
    size_t i = 0;
    json_t *step = NULL;
    json_array_foreach (json_object_get(request->report, "steps"), i, step) {
        if (get_count(step, "attempts") == 0 || !claim_covers_step(claim, request, step)) {
            continue;
        }
        add_test(claim, step);
        if (text_equal(get_text(step, "target"), tested_as(part, request->report))) {
            note_evidence(claim, step);
        }
        if (text_equal(get_text(step, "target"), id)) {
            note_writes(claim, step);
            note_temperature(claim, json_object_get(json_object_get(step, "measurements"),
                                                    "temperature_celsius"));
            const json_t *table =
                find_by_text(json_object_get(step, "tables"), "title", "SMART before and after");
            json_object_set(claim, "smart", json_object_get(table, "rows"));
        }
    }
    char *sensor = text_equal(kind, "dimm") ? must_copy("memory_highest_celsius")
                                            : text_printf("drive_%s_highest_celsius", id);
    note_temperature(claim, report_measurement(request->report, sensor));
    free(sensor);
}

/* Behind a USB bridge, the system knows the bridge's serial or none; the label has the drive's. */
static void add_smart_serial(json_t *claim, const char *folder)
{
    const char *file = get_text(json_object_get(claim, "evidence"), "smartctl-before.json");
    char *path = text_printf("%s/%s", folder, file);
    json_t *reading =
        file[0] != '\0' && !strstr(file, "../") ? json_load_file(path, 0, NULL) : NULL;
    json_t *part = json_object_get(claim, "part");
    const char *serial = get_text(reading, "serial_number");
    if (serial[0] != '\0' && !text_equal(serial, get_text(part, "serial"))) {
        put_text(part, "smart_serial", serial);
    }
    json_decref(reading);
    free(path);
}

static void add_run(json_t *claim, const struct claim_request *request)
{
    static const char *const fields[] = {"run",     "profile", "version", "system",
                                         "started", "ended",   "seconds", "key_id"};
    static const char *const measured[] = {"board", "bios", "cpu"};
    json_t *run = put(claim, "run", json_object());
    copy_fields(run, request->report, fields, COUNT_OF(fields));
    for (size_t i = 0; i < COUNT_OF(measured); i++) {
        json_object_set(run, measured[i], report_measurement(request->report, measured[i]));
    }
    json_t *notes = put(claim, "notes", json_object());
    json_object_update(notes, json_object_get(request->report, "notes"));
    if (json_object_size(request->notes) > 0) {
        put(claim, "added_notes", json_incref(request->notes));
    }
}

static void add_swap(json_t *claim, const json_t *rows)
{
    const json_t *part = json_object_get(claim, "part");
    bool is_dimm = text_equal(get_text(part, "kind"), "dimm");
    char *name =
        text_printf("%s %s", component_noun(part), get_text(part, is_dimm ? "serial" : "id"));
    json_t *swap = put(claim, "swap", json_object());
    json_t *sightings = put(swap, "sightings", json_array());
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        if (text_equal(get_text(row, "part"), name) ||
            text_equal(get_text(row, "position"), get_text(part, "position"))) {
            append(sightings, json_incref(row));
        }
    }
    const json_t *conclusion = find_by_text(rows, "suspects", name);
    const json_t *of_position = find_by_text(rows, "suspects", get_text(part, "position"));
    if (conclusion == NULL && of_position != NULL && get_text(part, "position")[0] != '\0') {
        conclusion = of_position;
        put_bool(json_object_get(claim, "points_to"), "position", true);
        if (text_equal(get_text(conclusion, "result"), "stays_with_position") &&
            text_equal(get_text(claim, "basis"), "fails_our_policy")) {
            put_text(claim, "basis", "points_elsewhere");
        }
    }
    put_text(swap, "result", conclusion != NULL ? get_text(conclusion, "result") : "undecided");
    put_text(swap, "message",
             conclusion != NULL ? get_text(conclusion, "message")
                                : "The runs do not tell this part from its position.");
    free(name);
}

json_t *claim_build(const struct claim_request *request, struct error *error)
{
    for (size_t i = 0; i < request->behind.count; i++) {
        if (!find_by_text(json_object_get(request->report, "parts"), "id",
                          request->behind.names[i])) {
            error_format(error, 0, "--behind: the run has no part '%.200s'",
                         request->behind.names[i]);
            return NULL;
        }
    }
    json_t *part = claim_find_part(request->report, request->part, error);
    if (part == NULL) {
        return NULL;
    }
    json_t *claim = json_object();
    json_object_set(claim, "simulated", json_object_get(request->report, "simulated"));
    put_count(claim, "format", CLAIM_FORMAT);
    put(claim, "part", part);
    claim_weigh_findings(claim, request);
    add_tests(claim, request);
    add_smart_serial(claim, request->folder);
    add_run(claim, request);
    if (request->swap != NULL) {
        add_swap(claim, request->swap);
    }
    claim_add_reproduction(claim, request);
    return claim;
}

bool claim_has_grounds(const json_t *claim)
{
    return text_equal(get_text(claim, "basis"), "drive_reports_failure") ||
           text_equal(get_text(claim, "basis"), "fails_our_policy");
}

const char *claim_part_name(const json_t *claim)
{
    const json_t *part = json_object_get(claim, "part");
    return get_text(part, json_object_get(part, "serial") != NULL         ? "serial"
                          : json_object_get(part, "smart_serial") != NULL ? "smart_serial"
                                                                          : "id");
}
