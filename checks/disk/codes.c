#include "checks/disk/codes.h"

#include <inttypes.h>

const struct finding_type disk_codes[] = {
    [DISK_CORRUPT] = {"disk.corrupt", SEVERITY_FAIL,
                      "A sector read back with flipped or stuck bits, torn, or never written, and "
                      "the disk reported no error",
                      "Do not store data on this disk. If other disks show this too, suspect the "
                      "controller or the RAM; otherwise return it."},
    [DISK_STALE] = {"disk.stale", SEVERITY_FAIL,
                    "A sector still held an earlier pass's data: a write was confirmed and lost",
                    "Do not store data on this disk. Test it on another controller, and return it "
                    "if it loses writes there too."},
    [DISK_MISPLACED] = {"disk.misplaced", SEVERITY_FAIL,
                        "A sector held data that was written for another address or disk",
                        "Return the disk. Over a large range this means that it is smaller than it "
                        "claims, or that a USB bridge or controller cuts off its addresses."},
    [DISK_IO_ERROR] = {"disk.io_error", SEVERITY_FAIL, "A read, write or flush failed",
                       "Look at the disk's SMART data and the kernel log. Return the disk for "
                       "medium errors; for link errors, change the cable or bay and test again."},
    [DISK_STALL] = {"disk.stall", SEVERITY_FAIL,
                    "The disk kept a request waiting for longer than max_latency. Only a warning "
                    "on a disk that others are using",
                    "If other disks on this controller stalled too, suspect the controller or its "
                    "driver; otherwise the disk or its cable."},
    [DISK_VANISHED] = {"disk.vanished", SEVERITY_FAIL,
                       "The disk disappeared, or stopped answering at every address, during the "
                       "test",
                       "Check its power, cable and temperature, and test it in another bay. Return "
                       "it if it drops out again."},
};

const struct finding_table disk_findings = {disk_codes, COUNT_OF(disk_codes)};

struct phrase sectors_phrase(struct sectors sectors)
{
    if (sectors.count == 1) {
        return phrase_printf("LBA 0x%" PRIx64, sectors.lba);
    }
    return phrase_printf("LBA 0x%" PRIx64 " to 0x%" PRIx64 " (%" PRIu64 " sectors)", sectors.lba,
                         sectors.lba + sectors.count - 1, sectors.count);
}

json_t *sectors_details(struct sectors sectors, uint64_t sector_bytes)
{
    json_t *details = json_object();
    put_hex(details, "lba", sectors.lba);
    put_hex(details, "last_lba", sectors.lba + sectors.count - 1);
    put_count(details, "sectors", sectors.count);
    put_count(details, "sector_bytes", sector_bytes);
    put_hex(details, "offset", sectors.lba * sector_bytes);
    return details;
}
