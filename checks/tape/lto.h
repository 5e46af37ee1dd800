#ifndef CHECKS_TAPE_LTO_H
#define CHECKS_TAPE_LTO_H

#include <stdint.h>

/* Rates are native, in bytes a second. */
struct lto_generation {
    uint8_t density;
    const char *name;
    double usual_rate; /* of the slower drives, at their top speed */
    double floor_rate; /* the slowest at which a drive streams; below it, it stops and backs up */
};

/* NULL for any other format, and for a generation whose rates are not known. */
const struct lto_generation *lto_generation_of(uint8_t density);

#endif
