#ifndef CHECKS_SENSORS_FANS_H
#define CHECKS_SENSORS_FANS_H

#include "checks/sensors/monitor.h"

/* Judges the sensor's latest reading. `minimum` is the hardware's, or NAN. */
void fan_judge(struct monitor *monitor, struct sensor *sensor, double minimum);

#endif
