/* Finds out what stands between the test and the storage, and says so in the report. */
#ifndef CHECKS_FILESYSTEM_CACHE_H
#define CHECKS_FILESYSTEM_CACHE_H

#include "checks/filesystem/volume.h"

/* What the type of the file system alone tells. */
void cache_list_blind_spots(struct step *step, const struct filesystem_facts *facts);
/* Tries direct I/O on a small file, and sets `direct`. That also wakes sleeping disks. */
void cache_try_to_bypass(struct volume *volume);

#endif
