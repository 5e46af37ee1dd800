/* Which findings bear on a part, whose word they are, and where they point. */
#include <string.h>

#include "reports/components.h"
#include "reports/rma/claim.h"

/* The first row whose code fits says where a finding points, unless its `suspect` does. */
static const struct {
    const char *code; /* or how it starts */
    const char *cause;
    bool machine_wide; /* it casts doubt on every other part's result */
} pointers[] = {
    {"kernel.link_error", "link", false},
    {"smart.link_errors", "link", false},
    {"sensors.hot", "heat", false},
    {"sensors.overheated", "heat", true},
    {"kernel.thermal", "heat", false},
    {"disk.controller_stall", "controller", false},
    {"kernel.controller_error", "controller", false},
    {"pci.", "controller", false},
    {"disk.bad_buffer", "host", true},
    {"memory.", "host", true},
    {"mce.", "host", true},
    {"cpu.miscompute", "host", true},
};

static size_t pointer_of(const json_t *finding)
{
    size_t i = 0;
    while (i < COUNT_OF(pointers) &&
           !text_starts_with(get_text(finding, "code"), pointers[i].code)) {
        i++;
    }
    return i;
}

/* "" where it points at the part itself. */
static const char *cause_of(const json_t *finding, const json_t *part)
{
    const char *suspect = get_text(json_object_get(finding, "details"), "suspect");
    const char *named = get_text(finding, "part");
    bool names_it = text_equal(named, get_text(part, "id"));
    if (suspect[0] != '\0') {
        return text_equal(suspect, "drive") ? "" : suspect;
    }
    if (!names_it && text_starts_with(named, "cartridge ")) {
        return "cartridge";
    }
    if (finding_is_beside(finding, get_text(part, "id"))) {
        return text_starts_with(named, "cleaning") ? "cleaning" : "link";
    }
    size_t row = pointer_of(finding);
    const char *cause = row < COUNT_OF(pointers) ? pointers[row].cause : "";
    bool is_outside = text_equal(cause, "link") || text_equal(cause, "heat");
    /* An NVMe drive is its own controller. */
    bool is_itself = names_it || (text_equal(cause, "controller") &&
                                  text_equal(get_text(part, "transport"), "nvme") &&
                                  !text_starts_with(get_text(finding, "code"), "pci."));
    return is_itself && !is_outside ? "" : cause;
}

static bool is_own(const json_t *finding, const json_t *part, const struct claim_request *request)
{
    const char *named = get_text(finding, "part");
    for (size_t i = 0; i < request->behind.count; i++) {
        if (text_equal(named, request->behind.names[i])) {
            return true;
        }
    }
    return text_equal(named, get_text(part, "id"));
}

static bool is_context(const json_t *finding, const json_t *claim,
                       const struct claim_request *request)
{
    const json_t *part = json_object_get(claim, "part");
    const char *id = get_text(part, "id");
    const char *named = get_text(finding, "part");
    const json_t *details = json_object_get(finding, "details");
    const json_t *step =
        json_array_get(json_object_get(request->report, "steps"), get_count(finding, "job") - 1);
    size_t row = pointer_of(finding);
    bool wide = row < COUNT_OF(pointers) && pointers[row].machine_wide && finding_fails(finding);
    if (text_equal(get_text(part, "kind"), "dimm")) {
        return wide && find_by_text(report_rows(request->report, "DIMMs"), "slot", named) == NULL;
    }
    if (get_text(details, "drive")[0] != '\0' &&
        !text_equal(get_text(part, "kind"), "controller")) {
        return text_equal(get_text(details, "drive"), id);
    }
    const json_t *drive = find_by_text(json_object_get(request->report, "drives"), "id", named);
    return wide || finding_is_beside(finding, id) || text_equal(get_text(step, "target"), id) ||
           (named[0] != '\0' && text_equal(named, get_text(part, "controller"))) ||
           (finding_fails(finding) && text_equal(get_text(drive, "controller"), id));
}

/* Details are admitted by name: others, such as `observed`, can hold what was on the disk. */
static json_t *entry_for(const json_t *finding)
{
    static const char *const fields[] = {"code", "severity", "part", "message", "time", "count"};
    static const char *const details[] = {
        "lba",     "last_lba",         "sectors",       "sector_bytes", "offset", "address",
        "seconds", "physical_address", "limit_seconds", "error",        "flag",   "status"};
    json_t *entry = json_object();
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        json_object_set(entry, fields[i], json_object_get(finding, fields[i]));
    }
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        json_object_set(entry, details[i],
                        json_object_get(json_object_get(finding, "details"), details[i]));
    }
    return entry;
}

static void add_lines(json_t *seen, json_t *lines, const json_t *finding)
{
    static const char *const sources[] = {"kernel_lines", "bmc_lines"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        const json_t *given = json_object_get(json_object_get(finding, "details"), sources[i]);
        for (size_t j = 0; j < json_array_size(given); j++) {
            const char *line = text_of(json_array_get(given, j));
            if (json_object_get(seen, line) == NULL) {
                put_bool(seen, line, true);
                append(lines, json_text(line));
            }
        }
    }
}

static bool is_drives_own_word(const json_t *finding)
{
    return text_equal(get_text(json_object_get(finding, "details"), "basis"),
                      "drive_reports_failure") ||
           text_equal(get_text(finding, "code"), "tape.alert");
}

static const char *basis_of(const json_t *claim)
{
    const json_t *findings = json_object_get(claim, "findings");
    if (find_by_text(findings, "basis", "drive_reports_failure") != NULL) {
        return "drive_reports_failure";
    }
    if (find_by_text(findings, "basis", "fails_our_policy") != NULL) {
        return "fails_our_policy";
    }
    const json_t *context = json_object_get(claim, "context");
    for (size_t i = 0; i < json_array_size(context); i++) {
        const json_t *entry = json_array_get(context, i);
        if (finding_fails(entry) && get_bool(entry, "direct") &&
            json_object_get(entry, "points_to")) {
            return "points_elsewhere";
        }
    }
    return "no_fault_found";
}

static void add_finding(json_t *claim, const json_t *finding, bool own)
{
    const json_t *part = json_object_get(claim, "part");
    const char *cause = cause_of(finding, part);
    json_t *entry = entry_for(finding);
    if (own && cause[0] == '\0') {
        if (finding_fails(finding)) {
            put_text(entry, "basis",
                     is_drives_own_word(finding) ? "drive_reports_failure" : "fails_our_policy");
        }
        /* A link has two ends. */
        if (text_starts_with(get_text(finding, "code"), "pci.") && finding_fails(finding)) {
            put_bool(json_object_get(claim, "points_to"), "position", true);
        }
        append(json_object_get(claim, "findings"), entry);
        return;
    }
    size_t row = pointer_of(finding);
    /* Memory errors that name no module may well be this DIMM's. */
    if (cause[0] != '\0' &&
        !(text_equal(get_text(part, "kind"), "dimm") && text_equal(cause, "host"))) {
        put_text(entry, "points_to", cause);
        put_bool(json_object_get(claim, "points_to"), cause, true);
    }
    put_bool(entry, "direct", own || row == COUNT_OF(pointers) || !pointers[row].machine_wide);
    append(json_object_get(claim, "context"), entry);
}

void claim_weigh_findings(json_t *claim, const struct claim_request *request)
{
    put_text(claim, "basis", "");
    put(claim, "points_to", json_object());
    put(claim, "findings", json_array());
    put(claim, "context", json_array());
    json_t *lines = put(claim, "kernel_lines", json_array());
    json_t *seen = json_object();
    size_t i = 0;
    json_t *finding = NULL;
    json_array_foreach (json_object_get(request->report, "findings"), i, finding) {
        bool own = is_own(finding, json_object_get(claim, "part"), request);
        if (!text_equal(get_text(finding, "severity"), "info") &&
            (own || is_context(finding, claim, request))) {
            add_finding(claim, finding, own);
            add_lines(seen, lines, finding);
        }
    }
    json_decref(seen);
    put_text(claim, "basis", basis_of(claim));
    /* The host can corrupt data, but cannot make a drive fail its own tests. */
    if (text_equal(get_text(claim, "basis"), "drive_reports_failure")) {
        json_object_del(json_object_get(claim, "points_to"), "host");
    }
}
