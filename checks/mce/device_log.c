#include "checks/mce/device_log.h"

#include <stdlib.h>

#include "checks/mce/devices.h"
#include "checks/mce/pattern.h"

/* The SCSI layer reports a command this soon after libata has given it up. */
#define HANDOVER_SECONDS 1.0

struct device_log {
    struct event_sink sink;
    struct devices devices;
    struct pattern *subjects, *rules;
    struct device *latest; /* whom the last line was about */
    double quiet_from;     /* until then, a line that no rule knows may go with one that it does */
    bool list_is_older;
};

struct device_log *device_log_create(const struct target_list *drives, struct event_sink sink)
{
    struct device_log *log = must_alloc(1, sizeof *log);
    log->sink = sink;
    log->devices = devices_create(drives);
    log->subjects = must_alloc(subject_rule_count, sizeof *log->subjects);
    log->rules = must_alloc(device_rule_count, sizeof *log->rules);
    for (size_t i = 0; i < subject_rule_count; i++) {
        pattern_create(&log->subjects[i], subject_rules[i].pattern, 0);
    }
    for (size_t i = 0; i < device_rule_count; i++) {
        pattern_create(&log->rules[i], device_rules[i].pattern, REG_NOSUB);
    }
    return log;
}

static void close_episode(struct device_log *log, struct device *device)
{
    struct event about = {
        .part = device_part(&log->devices, device),
        .module = phrase_printf("%s", device_kernel_name(device)),
    };
    episode_close(&device->episode, &about, device_is_tape(device), log->sink);
}

static void add_line(struct device *device, const struct device_rule *rule,
                     const struct log_line *line)
{
    char shown[512];
    if (line->shown == NULL) {
        TEXT_FORMAT(shown, "[%.6f] %s", line->seconds, line->text);
    }
    episode_add(&device->episode, rule, line->seconds, line->shown != NULL ? line->shown : shown);
}

/* Where no list of drives says so, a port's disk is the one whose command fails right after it. */
static void join_port_and_disk(struct device *port, struct device *disk, double seconds)
{
    if (port != NULL && port->episode.seen_count > 0 && disk->episode.lines == NULL &&
        seconds - port->episode.last <= HANDOVER_SECONDS &&
        text_starts_with(device_kernel_name(port), "ata") &&
        !text_starts_with(disk->names.port.text, "ata")) {
        disk->episode = port->episode;
        port->episode = (struct episode){0};
    }
}

static void attach(struct device_log *log, struct device *device)
{
    if (device->drive == NULL) {
        return;
    }
    close_episode(log, device);
    if (log->list_is_older) {
        device->drive = NULL;
    } else if (log->sink.disown != NULL) {
        log->sink.disown(log->sink.context, device->drive->id, device_kernel_name(device));
    }
}

static struct device *find_device(struct device_log *log, const struct subject_rule *subject,
                                  struct phrase *groups)
{
    groups[0] = phrase_printf("%s", subject->fixed != NULL ? subject->fixed : "");
    struct phrase none = {""};
    struct device_names names = {
        .node = subject->node != 0 ? groups[subject->node] : none,
        .address = subject->address != 0 ? groups[subject->address] : none,
        .port = subject->port != 0 ? groups[subject->port] : none,
        .name = groups[subject->name],
    };
    if ((subject->node | subject->address | subject->port | subject->name) == 0 &&
        subject->fixed == NULL) {
        bool continues =
            subject->speakers != 0 && log->latest != NULL && log->latest->episode.lines != NULL;
        return continues ? log->latest : NULL;
    }
    return devices_find(&log->devices, &names);
}

static const struct device_rule *find_rule(const struct device_log *log, unsigned speakers,
                                           const char *text)
{
    for (size_t i = 0; i < device_rule_count; i++) {
        if ((device_rules[i].speakers & speakers) != 0 &&
            pattern_matches(&log->rules[i], text, NULL)) {
            return &device_rules[i];
        }
    }
    return NULL;
}

static enum relevance take_line(struct device_log *log, const struct subject_rule *subject,
                                const struct device_rule *rule, struct phrase *groups,
                                const struct log_line *line)
{
    struct device *previous = log->latest;
    struct device *device = log->latest = find_device(log, subject, groups);
    if (device == NULL) {
        return LINE_IRRELEVANT;
    }
    if (episode_is_over(&device->episode, line->seconds)) {
        close_episode(log, device);
    }
    if (subject->serial != 0) {
        close_episode(log, device);
        device->serial = groups[subject->serial];
    }
    if (rule != NULL && rule->weight == WEIGHT_ATTACH) {
        attach(log, device);
        return LINE_IRRELEVANT;
    }
    if (rule == NULL && device->episode.lines == NULL) {
        return LINE_IRRELEVANT;
    }
    if (subject->speakers == SAYS_SCSI) {
        join_port_and_disk(previous, device, line->seconds);
    }
    add_line(device, rule, line);
    return rule != NULL && rule->weight >= WEIGHT_HINT ? LINE_TELLING : LINE_CONTEXT;
}

enum relevance device_log_feed(struct device_log *log, const struct log_line *line)
{
    struct phrase groups[MAX_GROUPS];
    for (size_t i = 0; i < subject_rule_count; i++) {
        const struct subject_rule *subject = &subject_rules[i];
        if (!pattern_matches(&log->subjects[i], line->text, NULL)) {
            continue;
        }
        const struct device_rule *rule = find_rule(log, subject->speakers, line->text);
        /* A boot has thousands of lines about PCI devices, which teach us no names. */
        bool is_chatter = rule == NULL && subject->name != 0 && line->seconds > log->quiet_from;
        if (is_chatter || !pattern_matches(&log->subjects[i], line->text, groups)) {
            return LINE_IRRELEVANT;
        }
        log->quiet_from = rule != NULL ? line->seconds + HANDOVER_SECONDS : log->quiet_from;
        return take_line(log, subject, rule, groups, line);
    }
    return LINE_IRRELEVANT;
}

void device_log_add_firmware_report(struct device_log *log, const struct event *event)
{
    static const struct device_rule rules[] = {
        {0, WEIGHT_CAUSE, EVENT_PCIE_CORRECTED, "reported by the firmware", ""},
        {0, WEIGHT_CAUSE, EVENT_PCIE_UNCORRECTED, "reported by the firmware", ""},
    };
    struct device_names names = {.name = event->module};
    struct device *device = devices_find(&log->devices, &names);
    if (episode_is_over(&device->episode, event->seconds)) {
        close_episode(log, device);
    }
    add_line(device, &rules[event->class == EVENT_PCIE_UNCORRECTED],
             &(struct log_line){
                 .text = event->what.text, .shown = event->what.text, .seconds = event->seconds});
}

void device_log_passed_the_drive_list(struct device_log *log)
{
    log->list_is_older = true;
}

void device_log_advance(struct device_log *log, double now)
{
    for (size_t i = 0; i < log->devices.count; i++) {
        if (episode_is_over(&log->devices.items[i]->episode, now)) {
            close_episode(log, log->devices.items[i]);
        }
    }
}

void device_log_destroy(struct device_log *log)
{
    for (size_t i = 0; i < subject_rule_count; i++) {
        pattern_free(&log->subjects[i]);
    }
    for (size_t i = 0; i < device_rule_count; i++) {
        pattern_free(&log->rules[i]);
    }
    free(log->subjects);
    free(log->rules);
    devices_free(&log->devices);
    free(log);
}
