#ifndef CHECKS_SENSORS_WATCH_H
#define CHECKS_SENSORS_WATCH_H

#include "checks/check.h"
#include "checks/sensors/source.h"

/* Asks the sources until the step is over; without a duration, once. */
enum outcome watch_sources(struct step *step, const struct source_list *sources,
                           struct error *error);

#endif
