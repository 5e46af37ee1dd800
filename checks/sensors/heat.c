#include "checks/sensors/heat.h"

#include <math.h>
#include <stdlib.h>

#include "lib/units.h"

/* One sample alone can be a glitch on the bus. */
#define SAMPLES_TO_ACT 2U
#define STOP_MARGIN 5
#define CPU_PAUSE_CELSIUS 100
#define HARD_DISK_PAUSE_CELSIUS 60
#define SOLID_STATE_PAUSE_CELSIUS 70
/* The part to blame: a hot drive is not a bad one, and must not be sent back. */
#define COOLING "cooling"

bool heat_is_named(const struct sensor *sensor, const char *name)
{
    return sensor->kind == SENSOR_TEMPERATURE &&
           (name_equal(name, sensor->name) ||
            (sensor->drive != NULL && name_equal(name, sensor->drive)));
}

/* Limits that were never programmed read as 0, 127 or 255. */
static double if_credible(double limit)
{
    return limit >= 35 && limit <= 120 ? limit : NAN;
}

static double own_pause_limit(const struct sensor *sensor, const struct sensor_reading *reading,
                              bool rotational)
{
    if (sensor->place == PLACE_BOARD || sensor->place == PLACE_GRAPHICS) {
        return INFINITY;
    }
    double own = fmin(if_credible(reading->warning), if_credible(reading->critical));
    if (sensor->place == PLACE_DRIVE && isnan(if_credible(reading->warning))) {
        return fmin(own, rotational ? HARD_DISK_PAUSE_CELSIUS : SOLID_STATE_PAUSE_CELSIUS);
    }
    return !isnan(own) ? own : sensor->place == PLACE_CPU ? CPU_PAUSE_CELSIUS : INFINITY;
}

void heat_set_limits(const struct sensors_config *config, struct sensor *sensor,
                     const struct sensor_reading *reading, bool rotational)
{
    bool is_cpu = sensor->place == PLACE_CPU;
    bool is_drive = sensor->place == PLACE_DRIVE;
    double pause_at = is_cpu ? config->cpu_pause_at : is_drive ? config->disk_pause_at : 0;
    double stop_at = is_cpu ? config->cpu_stop_at : is_drive ? config->disk_stop_at : 0;
    const struct named_limit *limits = config->limits.items;
    for (size_t i = 0; i < config->limits.count; i++) {
        if (heat_is_named(sensor, limits[i].sensor.text)) {
            sensor->is_named = true;
            pause_at = limits[i].pause_at != 0 ? limits[i].pause_at : pause_at;
            stop_at = limits[i].stop_at != 0 ? limits[i].stop_at : stop_at;
        }
    }
    double own = own_pause_limit(sensor, reading, rotational);
    if (stop_at == 0) {
        /* A profile that pauses early does not make the hardware overheat any sooner. */
        double above = pause_at == 0 || isinf(pause_at) ? own
                       : isinf(own)                     ? pause_at
                                                        : fmax(own, pause_at);
        stop_at = fmax(above + STOP_MARGIN, isinf(own) ? NAN : if_credible(reading->critical));
    }
    sensor->pause_at = pause_at != 0 ? pause_at : fmin(own, stop_at - STOP_MARGIN);
    sensor->stop_at = stop_at;
}

static const char *subject(const struct sensor *sensor)
{
    return sensor->drive != NULL ? sensor->drive : sensor->name;
}

/* Many sensors hold the whole machine's load, and it goes on only when the last lets go. */
static bool another_holds(const struct monitor *monitor, const struct sensor *sensor)
{
    for (size_t i = 0; sensor->drive == NULL && i < monitor->count; i++) {
        const struct sensor *other = &monitor->sensors[i];
        if (other != sensor && other->holds_load && other->drive == NULL) {
            return true;
        }
    }
    return false;
}

static void order(struct monitor *monitor, enum load_order what, const struct sensor *sensor)
{
    char *why = text_printf("%s is at %.0f C", subject(sensor), sensor->latest);
    step_order_load(monitor->step, what, sensor->drive, why);
    free(why);
}

static json_t *details_of(const struct sensor *sensor, double limit)
{
    json_t *details = json_object();
    put_text(details, "sensor", sensor->name);
    put_real(details, "celsius", sensor->latest);
    put_real(details, "limit_celsius", limit);
    if (sensor->drive != NULL) {
        put_text(details, "drive", sensor->drive);
    }
    return details;
}

static void hold(struct monitor *monitor, struct sensor *sensor, double now)
{
    if (monitor_is_first(monitor, sensor, SENSORS_HOT)) {
        step_finding(monitor->step,
                     (struct finding){.type = &sensors_types[SENSORS_HOT],
                                      .part = subject(sensor),
                                      .details = details_of(sensor, sensor->pause_at)},
                     "the temperature reached %.0f C; %s load pauses at %.0f C", sensor->latest,
                     sensor->drive != NULL ? "its" : "all", sensor->pause_at);
    }
    if (!another_holds(monitor, sensor)) {
        order(monitor, LOAD_PAUSE, sensor);
        monitor->pauses++;
    }
    sensor->holds_load = true;
    sensor->held_since = now;
}

static void end_hold(struct monitor *monitor, struct sensor *sensor, double now)
{
    monitor->paused_seconds += sensor->holds_load ? now - sensor->held_since : 0;
    sensor->holds_load = false;
}

static void release(struct monitor *monitor, struct sensor *sensor, double now)
{
    end_hold(monitor, sensor, now);
    if (!another_holds(monitor, sensor)) {
        order(monitor, LOAD_CONTINUE, sensor);
    }
}

static void stop(struct monitor *monitor, struct sensor *sensor, double limit, const char *after)
{
    step_finding(monitor->step,
                 (struct finding){.type = &sensors_types[SENSORS_OVERHEATED],
                                  .part = COOLING,
                                  .details = details_of(sensor, limit)},
                 "%s is at %.0f C%s; the limit is %.0f C, so %s load was stopped", subject(sensor),
                 sensor->latest, after, limit, sensor->drive != NULL ? "its" : "all");
    order(monitor, LOAD_STOP, sensor);
    sensor->has_stopped_load = monitor->has_news = true;
}

void heat_judge(struct monitor *monitor, struct sensor *sensor, double now)
{
    sensor->strikes = sensor->latest >= sensor->pause_at ? sensor->strikes + 1 : 0;
    sensor->grave_strikes = sensor->latest >= sensor->stop_at ? sensor->grave_strikes + 1 : 0;
    if (sensor->has_stopped_load) {
        return;
    }
    if (sensor->grave_strikes >= SAMPLES_TO_ACT) {
        end_hold(monitor, sensor, now);
        stop(monitor, sensor, sensor->stop_at, "");
    } else if (!sensor->holds_load && sensor->strikes >= SAMPLES_TO_ACT) {
        hold(monitor, sensor, now);
    } else if (sensor->holds_load &&
               sensor->latest <= sensor->pause_at - monitor->config->cool_by) {
        release(monitor, sensor, now);
    }
}

void heat_bound_pause(struct monitor *monitor, struct sensor *sensor, double now)
{
    double longest = monitor->config->max_pause;
    if (!sensor->holds_load || now - sensor->held_since < longest) {
        return;
    }
    if (sensor->latest < sensor->pause_at) {
        release(monitor, sensor, now);
        return;
    }
    end_hold(monitor, sensor, now);
    if (now - sensor->heard_at <= fmax(longest / 2, 2 * monitor->config->interval)) {
        stop(monitor, sensor, sensor->pause_at,
             phrase_printf(" after a pause of %s", format_duration(longest).text).text);
        return;
    }
    /* It may have cooled for all we know, so nothing is blamed. */
    char *why = text_printf("%s was hot, and then gave no reading", subject(sensor));
    step_order_load(monitor->step, LOAD_STOP, sensor->drive, why);
    sensor->has_stopped_load = true;
    free(why);
}

void heat_end_holds(struct monitor *monitor, double now)
{
    for (size_t i = 0; i < monitor->count; i++) {
        end_hold(monitor, &monitor->sensors[i], now);
    }
}
