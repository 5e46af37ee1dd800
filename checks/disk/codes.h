#ifndef CHECKS_DISK_CODES_H
#define CHECKS_DISK_CODES_H

#include "checks/step.h"

enum disk_code {
    DISK_CORRUPT,
    DISK_STALE,
    DISK_MISPLACED,
    DISK_IO_ERROR,
    DISK_STALL,
    DISK_VANISHED,
};

extern const struct finding_type disk_codes[];
extern const struct finding_table disk_findings;

/* Sectors by their logical block address. */
struct sectors {
    uint64_t lba;
    uint64_t count;
};

/* "LBA 0x10", or "LBA 0x10 to 0x1f (16 sectors)". */
struct phrase sectors_phrase(struct sectors sectors);
/* The details that every finding with an address starts from. */
json_t *sectors_details(struct sectors sectors, uint64_t sector_bytes);

#endif
