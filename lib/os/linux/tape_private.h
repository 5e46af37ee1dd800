/*
 * Shared by tape.c, which uses the st driver, tape_deliver.c, which goes past it, and
 * tape_host.c, which asks the kernel about it.
 */
#ifndef LIB_OS_LINUX_TAPE_PRIVATE_H
#define LIB_OS_LINUX_TAPE_PRIVATE_H

#include "lib/os/common/tape_scsi.h"
#include "lib/os/kernel_log.h"

struct tape {
    int fd;
    char *path;
    struct kernel_log *log; /* NULL if it cannot be read */
    struct sense sense;     /* of the last failure */
    bool owes_filemark;     /* st will add one at the next rewind or close */
};

/* Sets what the kernel tells of its limits. */
void tape_host_add_status(const struct tape *tape, struct tape_status *status);

/* The last sense data that st has logged for this drive since the previous call. */
struct sense tape_host_logged_sense(const struct tape *tape);

#endif
