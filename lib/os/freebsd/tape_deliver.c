#include <sys/param.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include <cam/cam.h>
#include <cam/cam_ccb.h>
#include <cam/scsi/scsi_message.h>
#include <cam/scsi/scsi_pass.h>

#include "lib/os/freebsd/tape_private.h"

bool tape_deliver(struct tape *tape, struct tape_command command, size_t command_length,
                  struct tape_reply *reply, struct error *error)
{
    if (tape->pass < 0) {
        *error = tape->pass_error;
        return false;
    }
    union ccb ccb;
    memset(&ccb, 0, sizeof ccb);
    struct ccb_scsiio *request = &ccb.csio;
    /* Without CAM_DEV_QFRZDIS, a refused command would halt the drive's queue, and sa with it. */
    cam_fill_csio(request, 0, NULL,
                  (command.size > 0 ? CAM_DIR_IN : CAM_DIR_NONE) | CAM_DEV_QFRZDIS,
                  MSG_SIMPLE_Q_TAG, command.data, (uint32_t)command.size, SSD_FULL_SIZE,
                  (uint8_t)command_length, TAPE_TIMEOUT_MILLISECONDS);
    memcpy(request->cdb_io.cdb_bytes, command.bytes, command_length);
    if (ioctl(tape->pass, CAMIOCOMMAND, &ccb) != 0) {
        return error_errno(error, errno, "cannot send commands to %s", tape->path);
    }
    reply->length = command.size - MIN_OF(command.size, request->resid);
    uint32_t status = ccb.ccb_h.status;
    size_t sense_length = request->sense_len - MIN_OF(request->sense_len, request->sense_resid);
    return (status & CAM_STATUS_MASK) == CAM_REQ_CMP ||
           ((status & CAM_STATUS_MASK) == CAM_SCSI_STATUS_ERROR &&
            (status & CAM_AUTOSNS_VALID) != 0 &&
            sense_decode((const uint8_t *)&request->sense_data, sense_length, &reply->sense)) ||
           error_set(error, "the drive gave no answer (status 0x%02x, CAM status 0x%02x)",
                     request->scsi_status, status & CAM_STATUS_MASK);
}

void tape_keep_sense(struct tape *tape, struct sense sense)
{
    tape->sense = sense;
}

struct sense os_tape_sense(const struct tape *tape)
{
    return tape->sense;
}
