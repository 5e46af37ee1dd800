/* Shared by tape.c, which uses the st driver, and tape_scsi.c, which asks the drive itself. */
#ifndef LIB_OS_LINUX_TAPE_PRIVATE_H
#define LIB_OS_LINUX_TAPE_PRIVATE_H

#include "lib/os/tape.h"

struct tape {
    int fd;
    char *path;
};

/* Sets the block limits and the cartridge's serial, where the drive gives them. */
void tape_scsi_add_status(const struct tape *tape, struct tape_status *status);
bool tape_scsi_is_empty(const struct tape *tape);

#endif
