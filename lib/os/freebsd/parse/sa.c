#include "lib/os/freebsd/parse/sa.h"

#include <errno.h>

#include "lib/os/freebsd/parse/xml.h"

#define SENSE_VOLUME_OVERFLOW 0xd
/* The codes from 1 to this say where the tape stopped: at a filemark, at an end, and so on. */
#define LAST_PLACE_CODE 0x0007

/* The driver gives all ones for a limit that the drive does not state. */
static uint32_t stated(const struct xml *root, const char *name)
{
    int64_t number = xml_number(root, name);
    return number > 0 && number < UINT32_MAX ? (uint32_t)number : 0;
}

bool sa_parse_status(const char *xml, struct tape_status *status, struct error *error)
{
    struct xml *root = xml_parse(xml, "mtextget", error);
    if (root == NULL) {
        return false;
    }
    status->max_block_bytes[TAPE_LIMIT_DRIVE] = stated(root, "max_blk");
    status->max_block_bytes[TAPE_LIMIT_CONTROLLER] = stated(root, "cpi_maxio");
    status->max_block_bytes[TAPE_LIMIT_DRIVER] = stated(root, "maxio");
    status->min_block_bytes = stated(root, "min_blk");
    status->fixed_block_bytes = stated(root, "media_blocksize");
    int64_t compresses = xml_number(root, "compression_enabled");
    status->compression = compresses < 0    ? TAPE_COMPRESSION_UNKNOWN
                          : compresses == 0 ? TAPE_COMPRESSION_OFF
                                            : TAPE_COMPRESSION_ON;
    int64_t file = xml_number(root, "calculated_fileno");
    int64_t block = xml_number(root, "calculated_rel_blkno");
    status->position =
        (struct tape_position){file >= 0 && block >= 0, (uint32_t)file, (uint32_t)block};
    xml_free(root);
    return status->max_block_bytes[TAPE_LIMIT_DRIVER] > 0 ||
           error_set(error, "the driver does not give its maxio");
}

enum tape_limit sa_refuser(const struct tape_status *status, size_t size)
{
    const uint64_t *limits = status->max_block_bytes;
    enum tape_limit lowest = TAPE_LIMITS;
    for (enum tape_limit limit = 0; limit < TAPE_LIMITS; limit++) {
        if (limits[limit] > 0 && size > limits[limit] &&
            (lowest == TAPE_LIMITS || limits[limit] < limits[lowest])) {
            lowest = limit;
        }
    }
    return lowest;
}

enum tape_result sa_judge_failure(int code, const struct sense *sense)
{
    /* EPERM is a frozen tape: the error that froze it was reported when it happened. */
    bool failed = code == EIO || code == ENXIO;
    return failed && !sense_means_removal(sense) && sense->key != SENSE_DATA_PROTECT
               ? TAPE_IO_ERROR
               : TAPE_SYSTEM_ERROR;
}

int64_t sa_true_result(struct sa_transfer transfer)
{
    const struct sense *sense = &transfer.sense;
    bool is_remark = sense->key <= SENSE_RECOVERED_ERROR && sense->code > LAST_PLACE_CODE &&
                     !sense->filemark && !sense->other_length;
    return !transfer.is_write && transfer.result >= 0 && is_remark ? (int64_t)transfer.size
                                                                   : transfer.result;
}

enum tape_result sa_judge_transfer(struct sa_transfer transfer)
{
    const struct sense *sense = &transfer.sense;
    if (transfer.is_write && (transfer.result == -ENOSPC || sense->key == SENSE_VOLUME_OVERFLOW)) {
        return TAPE_FULL;
    }
    if (!transfer.is_write && sense->key == SENSE_BLANK_CHECK) {
        return TAPE_END_OF_DATA;
    }
    if (transfer.result == -EINVAL || transfer.result == -EFBIG ||
        sense->key == SENSE_ILLEGAL_REQUEST) {
        return TAPE_SIZE_REFUSED;
    }
    /* The driver can return a count, and no error, for a transfer that the drive has failed. */
    if (sense->key > SENSE_RECOVERED_ERROR) {
        return sa_judge_failure(EIO, sense);
    }
    if (!transfer.is_write && sense->other_length && sense->residue < 0) {
        return TAPE_LONG_BLOCK;
    }
    if (transfer.result < 0) {
        return sa_judge_failure((int)-transfer.result, sense);
    }
    if (transfer.result == 0) {
        /* For a write, that is the early warning of the tape's end. */
        return transfer.is_write ? TAPE_FULL : sense->filemark ? TAPE_FILEMARK : TAPE_END_OF_DATA;
    }
    return transfer.is_write && (size_t)transfer.result != transfer.size ? TAPE_IO_ERROR : TAPE_OK;
}

bool sa_fell_short(const struct sense *sense)
{
    /* Other errors may be those of the driver's own question for the position. */
    return sense->key == SENSE_BLANK_CHECK || (sense->key > SENSE_RECOVERED_ERROR &&
                                               sense->code > 0 && sense->code <= LAST_PLACE_CODE);
}
