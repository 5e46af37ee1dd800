#include "checks/smart/judge.h"

#include <inttypes.h>
#include <stdio.h>

#include "checks/smart/history.h"
#include "lib/units.h"

#define FAILED_SELF_TESTS "failed_self_tests"
#define NVME_TEMPERATURE_BIT 1

static const struct counter_rule {
    const char *name;
    const char *label;
    enum smart_code code;
} counter_rules[SMART_COUNTERS] = {
    [SMART_REALLOCATED] = {"reallocated_sectors", "reallocated sectors", SMART_CODE_REALLOCATED},
    [SMART_GROWN_DEFECTS] = {"grown_defects", "grown defects", SMART_CODE_REALLOCATED},
    [SMART_PENDING] = {"pending_sectors", "pending sectors", SMART_CODE_PENDING},
    [SMART_UNCORRECTED] = {"uncorrected_errors", "uncorrected errors", SMART_CODE_UNCORRECTABLE},
    [SMART_OFFLINE_UNCORRECTABLE] = {"uncorrectable_sectors", "uncorrectable sectors",
                                     SMART_CODE_UNCORRECTABLE},
    [SMART_MEDIA_ERRORS] = {"media_errors", "media errors", SMART_CODE_MEDIA_ERRORS},
    [SMART_CRC_ERRORS] = {"crc_errors", "CRC errors", SMART_CODE_LINK_ERRORS},
    [SMART_PHY_ERRORS] = {"phy_errors", "SAS phy errors", SMART_CODE_LINK_ERRORS},
    [SMART_LOGGED_ERRORS] = {"logged_errors", "logged errors", SMART_CODE_LOGGED_ERRORS},
    [SMART_HOT_MINUTES] = {"overheated_minutes", "minutes above the temperature limit",
                           SMART_CODE_OVERHEATED},
};

const char *smart_counter_name(enum smart_counter counter)
{
    return counter_rules[counter].name;
}

PRINTF_LIKE(3, 4)
static struct smart_problem *report(struct smart_judgement *judgement, enum smart_code code,
                                    const char *format, ...)
{
    struct smart_problem *problem = &judgement->problems[judgement->count++];
    problem->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem->message, sizeof problem->message, format, arguments);
    va_end(arguments);
    return problem;
}

/* True only the first time that it is asked about `key`. */
static bool is_news(json_t *history, const char *key)
{
    bool known = get_bool(history, key);
    put_bool(history, key, true);
    return !known;
}

/* A pending sector is unreadable today, so it is never history. */
static void judge_old_defects(enum smart_counter counter, uint64_t count,
                              const struct smart_config *config, struct smart_judgement *judgement)
{
    const struct counter_rule *rule = &counter_rules[counter];
    bool used = config->policy == SMART_POLICY_USED && counter != SMART_PENDING;
    uint64_t limit = used ? config->max_old_defects : 0;
    struct smart_problem *problem =
        report(judgement, rule->code, "the count of %s is %" PRIu64 "%s; %s", rule->label, count,
               count == INT64_MAX ? " or more" : "",
               count <= limit ? "a used drive may have that, unless it grows"
                              : phrase_printf("the limit is %" PRIu64, limit).text);
    problem->tolerated = count <= limit;
}

static void judge_counter(enum smart_counter counter, uint64_t count,
                          const struct smart_config *config, json_t *history,
                          struct smart_judgement *judgement)
{
    const struct counter_rule *rule = &counter_rules[counter];
    bool seen = json_object_get(history, rule->name) != NULL;
    uint64_t earlier = get_count(history, rule->name);
    put_count(history, rule->name, count);
    if (count <= earlier) {
        return;
    }
    if (seen) {
        report(judgement, rule->code, "%s grew from %" PRIu64 " to %" PRIu64 " during the run",
               rule->label, earlier, count);
    } else if (counter == SMART_CRC_ERRORS) {
        report(judgement, SMART_CODE_OLD_LINK_ERRORS,
               "the count of %s was %" PRIu64 " before the run", rule->label, count);
    } else if (counter <= SMART_MEDIA_ERRORS) {
        judge_old_defects(counter, count, config, judgement);
    } else if (counter != SMART_PHY_ERRORS) { /* those also count at every power-up */
        report(judgement, rule->code, "the count of %s is %" PRIu64, rule->label, count);
    }
}

static void judge_status(const struct smart_health *health, json_t *history,
                         struct smart_judgement *judgement)
{
    static const char *const warnings[] = {
        "spare capacity is below its threshold",
        "the temperature is out of range",
        "reliability is degraded",
        "the media are read-only",
        "the power-loss backup has failed",
        "the persistent memory region is read-only",
    };
    for (unsigned bit = 0; bit < 8; bit++) {
        if ((health->critical_warning >> bit & 1) != 0 &&
            is_news(history, phrase_printf("critical_warning_%u", bit).text)) {
            report(judgement, SMART_CODE_CRITICAL_WARNING, "critical warning 0x%02x: %s", 1U << bit,
                   bit < COUNT_OF(warnings) ? warnings[bit] : "of an unknown kind")
                ->about_heat = bit == NVME_TEMPERATURE_BIT;
        }
    }
    /* NVMe has no verdict apart from its warnings. */
    if (health->failing && health->critical_warning == 0 && is_news(history, "health_failed")) {
        report(judgement, SMART_CODE_HEALTH_FAILED, "the drive's own health status is FAILED");
    }
}

static void judge_attribute(const struct smart_attribute *attribute, json_t *history,
                            struct smart_judgement *judgement)
{
    bool first = is_news(history, phrase_printf("attribute_%u_failed", attribute->id).text);
    if (attribute->failing_now) {
        if (is_news(history, phrase_printf("attribute_%u_failing", attribute->id).text)) {
            report(judgement, SMART_CODE_ATTRIBUTE_FAILING,
                   "attribute %u (%s) is at %u; it must stay above %u", attribute->id,
                   attribute->name, attribute->value, attribute->threshold)
                ->about_heat = attribute->is_temperature;
        }
    } else if (first) {
        report(judgement,
               attribute->is_temperature ? SMART_CODE_OVERHEATED : SMART_CODE_ATTRIBUTE_RECOVERED,
               "attribute %u (%s) once fell to %u; it must stay above %u", attribute->id,
               attribute->name, attribute->worst, attribute->threshold);
    }
}

struct phrase smart_describe_result(const struct self_test_entry *entry)
{
    return entry->has_lba ? phrase_printf("%s at LBA 0x%" PRIx64, entry->reason, entry->lba)
                          : phrase_printf("%s", entry->reason);
}

void smart_history_add_self_tests(json_t *history, const struct self_test_log *log)
{
    const struct self_test_entry *newest = NULL;
    if (log->readable) {
        put_count(history, FAILED_SELF_TESTS, self_test_log_failures(log, &newest));
    }
}

static void judge_self_tests(const struct self_test_log *log, json_t *history,
                             struct smart_judgement *judgement)
{
    const struct self_test_entry *newest = NULL;
    size_t failures = self_test_log_failures(log, &newest);
    if (failures > get_count(history, FAILED_SELF_TESTS)) {
        report(judgement, SMART_CODE_SELF_TEST_FAILED,
               "the log holds %zu failed self-test%s and no extended test has passed since; the "
               "latest, at hour %" PRIu64 ": %s",
               failures, failures == 1 ? "" : "s", newest->hours,
               smart_describe_result(newest).text)
            ->lba = (struct smart_count){newest->has_lba, newest->lba};
    } else if (log->count == 0 && log->last_failure != NULL &&
               is_news(history, "last_test_failed")) {
        report(judgement, SMART_CODE_SELF_TEST_FAILED, "the drive's last self-test failed: %s",
               log->last_failure);
    }
    smart_history_add_self_tests(history, log);
}

static void judge_link(const struct smart_health *health, json_t *history,
                       struct smart_judgement *judgement)
{
    double speed = health->link_gigabits;
    if (speed > 0 && speed < health->max_link_gigabits &&
        is_news(history, phrase_printf("link_at_%.1f", speed).text)) {
        report(judgement, SMART_CODE_SLOW_LINK,
               "the link runs at %.1f Gb/s; the drive can do %.1f Gb/s", speed,
               health->max_link_gigabits);
    }
}

/* By the run's first reading, so that our own hours and writes do not count against the drive. */
static void judge_use(const struct smart_health *health, const struct smart_config *config,
                      json_t *history, struct smart_judgement *judgement)
{
    uint64_t hours = get_count(smart_history_first_values(history), SMART_VALUE_HOURS);
    uint64_t written = get_count(smart_history_first_values(history), SMART_VALUE_WRITTEN);
    if (3600 * (double)hours > config->max_power_on && is_news(history, "too_many_hours")) {
        report(judgement, SMART_CODE_TOO_MANY_HOURS,
               "the drive has been powered for %" PRIu64 " h; the limit is %g h", hours,
               config->max_power_on / 3600);
    }
    if (written > config->max_written && is_news(history, "too_much_written")) {
        report(judgement, SMART_CODE_TOO_MUCH_WRITTEN,
               "%s were written to the drive; the limit is %s", format_capacity(written).text,
               format_capacity(config->max_written).text);
    }
    double gap = (double)health->farm_hours.value - (double)health->power_on_hours.value;
    if (health->power_on_hours.known && 3600 * gap > config->max_farm_gap &&
        is_news(history, "hours_reset")) {
        report(judgement, SMART_CODE_HOURS_RESET,
               "the FARM log counts %" PRIu64 " power-on hours and SMART only %" PRIu64
               "; they may differ by %g h",
               health->farm_hours.value, health->power_on_hours.value, config->max_farm_gap / 3600);
    }
}

void smart_judge(const struct smart_health *health, const struct smart_config *config,
                 json_t *history, struct smart_judgement *judgement)
{
    *judgement = (struct smart_judgement){0};
    json_t *values = smart_values(health);
    json_object_update_missing(smart_history_first_values(history), values);
    json_decref(values);
    judge_status(health, history, judgement);
    for (size_t i = 0; i < health->attribute_count; i++) {
        judge_attribute(&health->attributes[i], history, judgement);
    }
    for (unsigned counter = 0; counter < SMART_COUNTERS; counter++) {
        if (health->counters[counter].known) {
            judge_counter(counter, health->counters[counter].value, config, history, judgement);
        }
    }
    judge_self_tests(&health->self_tests, history, judgement);
    judge_link(health, history, judgement);
    judge_use(health, config, history, judgement);
}
