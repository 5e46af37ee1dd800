/* One round's work on the large file: write, rewrite, read and seek. */
#ifndef CHECKS_FILESYSTEM_SWEEPS_H
#define CHECKS_FILESYSTEM_SWEEPS_H

#include "checks/filesystem/volume.h"

/* Gives the size that the file reached: less than `size` when the time did not allow more. */
uint64_t sweeps_run(struct volume *volume, uint64_t size);

#endif
