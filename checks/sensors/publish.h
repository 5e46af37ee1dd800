/* Puts what the monitor has seen into the report. docs/checks/sensors.md fixes the names. */
#ifndef CHECKS_SENSORS_PUBLISH_H
#define CHECKS_SENSORS_PUBLISH_H

#include "checks/sensors/monitor.h"

/* Cheap: the step journals them once a minute. */
void publish_measurements(const struct monitor *monitor);
/* Syncs the measurements, and what a resume needs. */
void publish_checkpoint(struct monitor *monitor);
/* The series and the tables, which are large. */
void publish_curves(const struct monitor *monitor);
/* What no sensor showed. */
void publish_blind_spots(const struct monitor *monitor);

#endif
