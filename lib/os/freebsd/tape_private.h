/* Shared by tape.c, which uses the sa driver, and tape_deliver.c, which goes past it. */
#ifndef LIB_OS_FREEBSD_TAPE_PRIVATE_H
#define LIB_OS_FREEBSD_TAPE_PRIVATE_H

#include "lib/os/common/tape_scsi.h"

struct tape {
    int fd;
    char *path;
    int pass; /* -1 if it could not be opened, and then `pass_error` says why */
    struct error pass_error;
    struct tape_status limits; /* as the driver last gave them */
    uint32_t closing_marks;    /* the driver's setting before we changed it, or 0 */
    struct phrase control;     /* the node that takes settings without touching the tape */
    struct sense sense;        /* of the last failure */
};

#endif
