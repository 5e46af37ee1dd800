/* From what the tools print to readings. Pure. */
#ifndef CHECKS_SENSORS_DECODE_H
#define CHECKS_SENSORS_DECODE_H

#include "lib/sensor_reading.h"

/* The temperatures and fans in the output of `ipmitool sensor`. */
void decode_ipmi_sensors(const char *text, struct sensor_readings *readings);

/*
 * The temperature in smartctl's JSON. `serial` starts empty and keeps the first one seen: a drive
 * that later takes over the device's name gives no reading.
 */
bool decode_smartctl_temperature(const char *text, struct phrase *serial,
                                 struct sensor_readings *readings, struct error *error);

#endif
