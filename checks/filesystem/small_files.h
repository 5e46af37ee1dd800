/* One round's work on many small files: create, look up, read and delete. */
#ifndef CHECKS_FILESYSTEM_SMALL_FILES_H
#define CHECKS_FILESYSTEM_SMALL_FILES_H

#include "checks/filesystem/volume.h"

/* Does it twice: in the order of the names, and in random order. */
void small_files_run(struct volume *volume, uint64_t count);

#endif
