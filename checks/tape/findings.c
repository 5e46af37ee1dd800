#include "checks/tape/findings.h"

static const struct finding_type types[] = {
    [TAPE_FINDING_CORRUPT] =
        {"tape.corrupt", SEVERITY_FAIL,
         "Data came back changed, out of order or at another length, and no error was reported",
         "Do not trust backups made this way. A drive checks what it reads from tape, so suspect "
         "the cable, the controller and RAM as well as the drive, and swap them one at a time."},
    [TAPE_FINDING_IO_ERROR] =
        {"tape.io_error", SEVERITY_FAIL, "A read, write, filemark, rewind or close failed",
         "Clean the drive and run again with a new cartridge. If that fails too, suspect the drive "
         "or its cable; the kernel log has the drive's own reason."},
    [TAPE_FINDING_TOO_SLOW] =
        {"tape.too_slow", SEVERITY_FAIL,
         "Writing or reading was below its floor, even at the best block size",
         "Clean the drive and try a new cartridge: a drive slows down when it has to retry. If it "
         "stays slow, check the cable, its termination, the controller and its driver, above all "
         "if one of them has changed."},
    [TAPE_FINDING_BLOCK_LIMIT] =
        {"tape.block_limit", SEVERITY_INFO,
         "The drive, its controller or the driver does not take a block size of the sweep",
         "This is no fault. Give backup software a block size that the sweep verified."},
};

const struct finding_table tape_findings = {types, COUNT_OF(types)};

struct finding tape_finding(enum tape_finding which, json_t *details)
{
    return (struct finding){.type = &types[which], .details = details};
}
