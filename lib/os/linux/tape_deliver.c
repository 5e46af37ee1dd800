#include <errno.h>
#include <scsi/sg.h>
#include <sys/ioctl.h>

#include "lib/os/linux/tape_private.h"

bool tape_deliver(struct tape *tape, struct tape_command command, size_t command_length,
                  struct tape_reply *reply, struct error *error)
{
    uint8_t sense[96] = {0};
    struct sg_io_hdr request = {
        .interface_id = 'S',
        .cmdp = command.bytes,
        .cmd_len = (unsigned char)command_length,
        .dxfer_direction = command.size > 0 ? SG_DXFER_FROM_DEV : SG_DXFER_NONE,
        .dxferp = command.data,
        .dxfer_len = (unsigned)command.size,
        .sbp = sense,
        .mx_sb_len = sizeof sense,
        .timeout = TAPE_TIMEOUT_MILLISECONDS,
    };
    if (ioctl(tape->fd, SG_IO, &request) != 0) {
        return error_errno(error, errno, "cannot send commands to %s%s", tape->path,
                           errno == EPERM ? " without root" : "");
    }
    reply->length = command.size - MIN_OF(command.size, (size_t)MAX_OF(request.resid, 0));
    if (request.host_status != 0 ||
        (request.status != 0 && !sense_decode(sense, request.sb_len_wr, &reply->sense))) {
        return error_set(error, "the drive gave no answer (status 0x%02x, host status 0x%02x)",
                         request.status, request.host_status);
    }
    return true;
}

void tape_keep_sense(struct tape *tape, struct sense sense)
{
    tape->sense = sense;
}
