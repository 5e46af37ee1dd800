/* One reading of one source, on a thread of its own: a dying disk can block it for ever. */
#ifndef CHECKS_SENSORS_ERRAND_H
#define CHECKS_SENSORS_ERRAND_H

#include <stdatomic.h>

#include "checks/sensors/source.h"

struct errand {
    atomic_int state;
    /* To be read only once it is done. */
    struct source source;
    struct sensor_readings readings;
    bool ok;
    struct error error;
};

/* NULL if no thread can be had just now. */
struct errand *errand_start(const struct source *source);
bool errand_is_done(struct errand *errand);
/* Never waits: one that is still out frees itself when it returns. Takes NULL. */
void errand_release(struct errand *errand);

#endif
