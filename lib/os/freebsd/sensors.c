#include "lib/os/sensors.h"

#include <math.h>

#include "lib/os/cpu_topology.h"
#include "lib/os/freebsd/sysctl.h"

/* The kernel's unit is a tenth of a kelvin. */
#define ZERO_CELSIUS 2731
#define MOST_UNITS 64U

/* A variable's name is the prefix, a unit's number, a dot and the leaf. */
static const struct family {
    const char *name, *label;
    enum sensor_place place;
    const char *prefix, *value, *critical;
} families[] = {
    {"cpu", "CPU", PLACE_CPU, "dev.cpu.", "temperature", "coretemp.tjmax"},
    {"acpitz", "zone", PLACE_BOARD, "hw.acpi.thermal.tz", "temperature", "_CRT"},
    {"jedec_dimm", "module", PLACE_MEMORY, "dev.jedec_dimm.", "temp", NULL},
};

static double celsius(const struct family *family, unsigned unit, const char *leaf)
{
    int64_t value =
        leaf != NULL ? sysctl_number(phrase_printf("%s%u.%s", family->prefix, unit, leaf).text, 0)
                     : 0;
    return value > 0 ? (double)(value - ZERO_CELSIUS) / 10 : NAN;
}

static size_t count_units(const struct family *family)
{
    return family->place == PLACE_CPU ? os_cpu_count_online() : MOST_UNITS;
}

/* Unit 0 may be an empty slot, or a module without a sensor. */
static bool is_present(const struct family *family)
{
    for (unsigned unit = 0; unit < count_units(family); unit++) {
        if (!isnan(celsius(family, unit, family->value))) {
            return true;
        }
    }
    return false;
}

/* Their drivers are modules, and without one there is no variable. */
struct sensor_chip *os_sensor_chips(size_t *count)
{
    struct sensor_chip *chips = must_alloc(COUNT_OF(families), sizeof *chips);
    *count = 0;
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        if (is_present(family)) {
            struct sensor_chip *chip = &chips[(*count)++];
            TEXT_COPY(chip->name, family->name);
            TEXT_COPY(chip->handle, family->prefix);
            chip->place = family->place;
        }
    }
    return chips;
}

static void read_family(const struct family *family, struct sensor_readings *readings)
{
    size_t units = count_units(family);
    for (unsigned unit = 0; unit < units; unit++) {
        double value = celsius(family, unit, family->value);
        if (!isnan(value)) {
            struct sensor_reading *reading = sensor_readings_add(
                readings, SENSOR_TEMPERATURE, phrase_printf("%s %u", family->label, unit).text);
            reading->value = value;
            reading->critical = celsius(family, unit, family->critical);
        }
    }
}

void os_sensor_chip_read(const struct sensor_chip *chip, struct sensor_readings *readings)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (text_equal(chip->handle, families[i].prefix)) {
            read_family(&families[i], readings);
        }
    }
}

/* coretemp(4) has a latch for it, but no count. */
void os_throttle_read(struct sensor_readings *readings)
{
    (void)readings;
}
