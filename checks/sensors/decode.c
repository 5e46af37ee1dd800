#include "checks/sensors/decode.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/ipmi.h"
#include "lib/json.h"

#define IPMI_SENSOR_LIMIT 1024U

enum column {
    COLUMN_NAME,
    COLUMN_VALUE,
    COLUMN_UNIT,
    COLUMN_STATUS,
    COLUMN_LOWER_FATAL,
    COLUMN_LOWER_CRITICAL,
    COLUMN_LOWER_WARNING,
    COLUMN_UPPER_WARNING,
    COLUMN_UPPER_CRITICAL,
    COLUMN_UPPER_FATAL,
    COLUMNS,
};

/* NAN for "na". ipmitool follows the locale, which may put a comma before the decimals. */
static double number_in(char *cell)
{
    char *comma = strchr(cell, ',');
    if (comma != NULL) {
        *comma = '.';
    }
    char *end = NULL;
    double value = strtod(cell, &end);
    return end > cell && *end == '\0' ? value : NAN;
}

static double celsius_in(char **cells, enum column column)
{
    double value = number_in(cells[column]);
    return text_equal(cells[COLUMN_UNIT], "degrees F") ? (value - 32) / 1.8 : value;
}

static void decode_row(char **cells, struct sensor_readings *readings)
{
    const char *unit = cells[COLUMN_UNIT];
    struct phrase name = phrase_printf("BMC %s", cells[COLUMN_NAME]);
    if (text_equal(unit, "RPM")) {
        struct sensor_reading *fan = sensor_readings_add(readings, SENSOR_FAN, name.text);
        fan->value = number_in(cells[COLUMN_VALUE]);
        fan->minimum = number_in(cells[COLUMN_LOWER_CRITICAL]);
    } else if (text_equal(unit, "degrees C") || text_equal(unit, "degrees F")) {
        struct sensor_reading *heat = sensor_readings_add(readings, SENSOR_TEMPERATURE, name.text);
        heat->value = celsius_in(cells, COLUMN_VALUE);
        heat->warning = celsius_in(cells, COLUMN_UPPER_WARNING);
        heat->critical = celsius_in(cells, COLUMN_UPPER_CRITICAL);
    }
}

void decode_ipmi_sensors(const char *text, struct sensor_readings *readings)
{
    char *copy = must_copy(text);
    for (char *rest = copy; rest != NULL && readings->count < IPMI_SENSOR_LIMIT;) {
        char *cells[COLUMNS];
        if (ipmi_split_row(strsep(&rest, "\n"), cells, COLUMNS) == COLUMNS) {
            decode_row(cells, readings);
        }
    }
    free(copy);
}

static double number_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool decode_report(const json_t *report, struct phrase *serial,
                          struct sensor_readings *readings, struct error *error)
{
    const json_t *temperature = json_object_get(report, "temperature");
    /* RAID volumes and some bridges answer 0. */
    if (!(number_of(temperature, "current") > 0)) {
        const json_t *messages = json_object_get(json_object_get(report, "smartctl"), "messages");
        const char *message = get_text(json_array_get(messages, 0), "string");
        return error_set(error, "smartctl gives no temperature%s%.200s",
                         message[0] != '\0' ? ": " : "", message);
    }
    struct phrase given = phrase_printf("%s", get_text(report, "serial_number"));
    if (serial->text[0] != '\0' && !text_equal(serial->text, given.text)) {
        return error_set(error, "another drive has taken its device name");
    }
    *serial = given;
    struct sensor_reading *reading = sensor_readings_add(readings, SENSOR_TEMPERATURE, "smartctl");
    reading->value = number_of(temperature, "current");
    reading->warning =
        fmin(number_of(temperature, "op_limit_max"), number_of(temperature, "drive_trip"));
    reading->critical = number_of(temperature, "critical_limit_max");
    return true;
}

bool decode_smartctl_temperature(const char *text, struct phrase *serial,
                                 struct sensor_readings *readings, struct error *error)
{
    json_t *report = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    bool ok = report != NULL ? decode_report(report, serial, readings, error)
                             : error_set(error, "smartctl printed no JSON; it needs version 7");
    json_decref(report);
    return ok;
}
