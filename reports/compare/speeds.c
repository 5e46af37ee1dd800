#include "reports/compare/speeds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "reports/components.h"
#include "reports/wording.h"

#define PERCENTILE_NOISE_SECONDS 0.01
/* A maximum is a single request. */
#define MAXIMUM_NOISE_SECONDS 0.5

bool speed_is_rate(const char *name)
{
    return text_ends_with(name, "_per_second") || text_ends_with(name, "gflops") ||
           text_equal(name, "iops");
}

static bool is_latency(const char *name)
{
    return text_ends_with(name, "_seconds") &&
           (strstr(name, "latency") != NULL || text_starts_with(name, "longest_"));
}

static json_t *speeds_of(const json_t *step)
{
    json_t *speeds = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(step, "measurements"), name, value) {
        if ((speed_is_rate(name) || is_latency(name)) && json_number_value(value) > 0) {
            put(speeds, name, json_incref(value));
        }
    }
    return speeds;
}

/* `seen` holds, for each check, the numbers of its steps so far. */
static struct phrase name_step(json_t *seen, const json_t *step)
{
    const char *check = get_text(step, "check");
    json_t *numbers = json_object_get(seen, check);
    numbers = numbers != NULL ? numbers : put(seen, check, json_object());
    char *key = text_printf("%s %.0f", get_text(step, "stage"), get_real(step, "step"));
    if (json_object_get(numbers, key) == NULL) {
        put_count(numbers, key, json_object_size(numbers) + 1);
    }
    size_t ordinal = (size_t)get_count(numbers, key);
    free(key);
    return ordinal > 1 ? phrase_printf("%s %zu", check, ordinal) : phrase_printf("%s", check);
}

static void add_run(json_t *groups, const struct compared_run *run, size_t index)
{
    json_t *seen = json_object();
    size_t i = 0;
    json_t *step = NULL;
    json_array_foreach (json_object_get(run->report, "steps"), i, step) {
        struct phrase name = name_step(seen, step);
        json_t *speeds = speeds_of(step);
        if (json_object_size(speeds) == 0) {
            json_decref(speeds);
            continue;
        }
        json_t *group = json_object_get(groups, name.text);
        json_t *entry =
            append(group != NULL ? group : put(groups, name.text, json_array()), json_object());
        const char *target = get_text(step, "target");
        bool on_host = find_by_text(json_object_get(run->report, "parts"), "id", target) == NULL;
        put_count(entry, "run", index);
        put_text(entry, "target", target);
        put_text(entry, "model",
                 on_host ? text_of(report_measurement(run->report, "cpu"))
                         : get_text(find_by_text(run->components, "id", target), "model"));
        put(entry, "step", json_incref(step));
        put(entry, "speeds", speeds);
    }
    json_decref(seen);
}

json_t *speeds_by_step(const struct run_list *runs)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < runs->count; i++) {
        add_run(groups, &runs->items[i], i);
    }
    return groups;
}

double speed_loss(const char *name, double value, double reference)
{
    return speed_is_rate(name) ? reference / value : value / reference;
}

bool speed_gap_matters(const char *name, double value, double reference)
{
    double noise = strstr(name, "_p") != NULL ? PERCENTILE_NOISE_SECONDS : MAXIMUM_NOISE_SECONDS;
    return speed_is_rate(name) || fabs(value - reference) > noise;
}

bool speed_is_past(const struct comparison *comparison, const char *name, double value,
                   double reference)
{
    return speed_gap_matters(name, value, reference) &&
           (speed_is_rate(name) ? value < reference * (1 - comparison->tolerance)
                                : value > reference * (1 + comparison->latency_tolerance));
}

struct phrase speed_change_phrase(const char *name, double value, double reference)
{
    const char *direction = speed_is_rate(name) ? (value < reference ? "slower" : "faster")
                                                : (value < reference ? "shorter" : "longer");
    double factor = MAX_OF(value / reference, reference / value);
    if (factor >= 2) {
        return phrase_printf("%.*f times %s", factor < 10 ? 1 : 0, factor, direction);
    }
    double percent = round(100 * fabs(value / reference - 1));
    return percent > 0 ? phrase_printf("%.0f%% %s", percent, direction) : phrase_printf("the same");
}

static void check_undisturbed(struct comparison *comparison, const char *step_name,
                              const json_t *entry)
{
    const json_t *step = json_object_get(entry, "step");
    const char *label = comparison->runs->items[get_count(entry, "run")].label;
    if (!step_is_whole(step)) {
        comparison_caution(comparison, "In %s, %s on %s was cut short: %s.", label, step_name,
                           get_text(entry, "target"), get_text(step, "reason"));
    }
    if (json_object_get(json_object_get(step, "measurements"), "in_use") != NULL) {
        comparison_caution(comparison, "In %s, something else was using %s.", label,
                           get_text(entry, "target"));
    }
}

void speeds_check_fairness(struct comparison *comparison, const char *step_name, const json_t *a,
                           const json_t *b)
{
    const json_t *first = json_object_get(a, "step");
    const json_t *second = json_object_get(b, "step");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(first, "options"), name, value) {
        const json_t *other = json_object_get(json_object_get(second, "options"), name);
        bool is_limit = text_starts_with(name, "min_") || text_starts_with(name, "max_");
        if (!is_limit && other != NULL && !json_equal(value, other)) {
            comparison_caution(comparison, "The runs differ in the option %s of %s.", name,
                               step_name);
        }
    }
    if (get_bool(first, "writes") != get_bool(second, "writes")) {
        comparison_caution(comparison, "Not every %s step wrote to its target.", step_name);
    }
    check_undisturbed(comparison, step_name, a);
    check_undisturbed(comparison, step_name, b);
}
