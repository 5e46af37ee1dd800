/*
 * Shared by tape.c, which uses the st driver, tape_scsi.c, which asks the drive itself, and
 * tape_host.c, which asks the kernel about it.
 */
#ifndef LIB_OS_LINUX_TAPE_PRIVATE_H
#define LIB_OS_LINUX_TAPE_PRIVATE_H

#include "lib/os/kernel_log.h"
#include "lib/os/tape.h"

struct tape {
    int fd;
    char *path;
    struct kernel_log *log; /* NULL if it cannot be read */
    struct sense sense;     /* of the last failure */
};

/* Each sets what the drive, or the kernel, tells of its limits and settings. */
void tape_scsi_add_status(struct tape *tape, struct tape_status *status);
void tape_host_add_status(const struct tape *tape, struct tape_status *status);

/* The error that the drive still holds, or else its reason for not being ready. */
struct sense tape_scsi_ask_sense(struct tape *tape);
/* The last sense data that st has logged for this drive since the previous call. */
struct sense tape_host_logged_sense(const struct tape *tape);

#endif
