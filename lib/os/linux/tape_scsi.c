/*
 * Commands sent past the st driver, which gives the same EIO for a blank tape and an unreadable
 * one. None of them writes. They need CAP_SYS_RAWIO.
 */
#include <errno.h>
#include <scsi/sg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lib/os/linux/tape_private.h"

enum {
    TEST_UNIT_READY = 0x00,
    READ_BLOCK_LIMITS = 0x05,
    READ_6 = 0x08,
    SPACE_6 = 0x11,
    SPACE_BLOCKS = 0x00,
    SPACE_FILEMARKS = 0x01,
    READ_ATTRIBUTE = 0x8c,
    ATTRIBUTE_MEDIUM_SERIAL = 0x0401,

    KEY_RECOVERED_ERROR = 0x1,
    KEY_NOT_READY = 0x2,
    KEY_BLANK_CHECK = 0x8,
    CODE_END_OF_DATA = 0x0005,
    CODE_NO_MEDIUM = 0x3a00, /* with any qualifier */
    FLAG_FILEMARK = 0x80,
    FLAG_OTHER_LENGTH = 0x20,
    DESCRIPTOR_INFORMATION = 0x00,
    DESCRIPTOR_STREAM = 0x04,

    LONGEST_BLOCK_BYTES = 0xffffff,
    TIMEOUT_MILLISECONDS = 4 * 3600 * 1000, /* st's own for long moves; expiry resets the drive */
};

struct command {
    uint8_t bytes[16];
    void *data;
    size_t size;
};

struct reply {
    size_t length;   /* of the data that arrived */
    int32_t residue; /* with FLAG_OTHER_LENGTH: the length asked for, less the block's */
    uint8_t key;
    uint8_t flags;
    uint32_t code; /* the additional sense code and its qualifier */
};

static uint32_t big_endian(const uint8_t *bytes, size_t count)
{
    uint32_t value = 0;
    for (size_t i = 0; i < count; i++) {
        value = value << 8 | bytes[i];
    }
    return value;
}

static bool decode_sense(const uint8_t *sense, size_t size, struct reply *reply)
{
    uint8_t format = sense[0] & 0x7e; /* current and deferred errors alike */
    if (format == 0x70 && size >= 14) {
        reply->key = sense[2] & 0x0f;
        reply->flags = sense[2] & 0xf0;
        reply->residue = (int32_t)big_endian(sense + 3, 4);
        reply->code = big_endian(sense + 12, 2);
        return true;
    }
    if (format != 0x72 || size < 8) {
        return false;
    }
    reply->key = sense[1] & 0x0f;
    reply->code = big_endian(sense + 2, 2);
    for (size_t at = 8; at + 4 <= size; at += 2U + sense[at + 1]) {
        if (sense[at] == DESCRIPTOR_STREAM) {
            reply->flags = sense[at + 3];
        } else if (sense[at] == DESCRIPTOR_INFORMATION && at + 12 <= size) {
            reply->residue = (int32_t)big_endian(sense + at + 8, 4);
        }
    }
    return true;
}

static enum tape_result send_command(const struct tape *tape, struct command command,
                                     struct reply *reply, struct error *error)
{
    uint8_t sense[96] = {0};
    struct sg_io_hdr request = {
        .interface_id = 'S',
        .cmdp = command.bytes,
        .cmd_len = command.bytes[0] == READ_ATTRIBUTE ? 16 : 6,
        .dxfer_direction = command.size > 0 ? SG_DXFER_FROM_DEV : SG_DXFER_NONE,
        .dxferp = command.data,
        .dxfer_len = (unsigned)command.size,
        .sbp = sense,
        .mx_sb_len = sizeof sense,
        .timeout = TIMEOUT_MILLISECONDS,
    };
    *reply = (struct reply){0};
    if (ioctl(tape->fd, SG_IO, &request) != 0) {
        error_format(error, errno, "cannot send commands to %s%s", tape->path,
                     errno == EPERM ? " without root" : "");
        return TAPE_SYSTEM_ERROR;
    }
    reply->length = command.size - MIN_OF(command.size, (size_t)MAX_OF(request.resid, 0));
    if (request.host_status != 0 ||
        (request.status != 0 && !decode_sense(sense, request.sb_len_wr, reply))) {
        error_format(error, 0, "the drive gave no answer (status 0x%02x, host status 0x%02x)",
                     request.status, request.host_status);
        return TAPE_SYSTEM_ERROR;
    }
    if (reply->key == KEY_BLANK_CHECK ||
        (reply->key <= KEY_RECOVERED_ERROR && reply->code == CODE_END_OF_DATA)) {
        return TAPE_END_OF_DATA;
    }
    if (reply->key > KEY_RECOVERED_ERROR) {
        error_format(error, 0, "sense key %x, code %02x/%02x", reply->key, reply->code >> 8,
                     reply->code & 0xff);
        return TAPE_IO_ERROR;
    }
    return TAPE_OK;
}

static enum tape_result read_block(const struct tape *tape, void *data, size_t size,
                                   struct reply *reply, struct error *error)
{
    struct command command = {
        {READ_6, 0, (uint8_t)(size >> 16), (uint8_t)(size >> 8), (uint8_t)size}, data, size};
    memset(data, 0, size);
    enum tape_result result = send_command(tape, command, reply, error);
    return result == TAPE_OK && (reply->flags & FLAG_FILEMARK) != 0 ? TAPE_FILEMARK : result;
}

static enum tape_result read_again(const struct tape *tape, size_t block_bytes, void *start,
                                   size_t size, struct error *error)
{
    struct command one_back = {.bytes = {SPACE_6, SPACE_BLOCKS, 0xff, 0xff, 0xff}};
    struct reply reply;
    if (send_command(tape, one_back, &reply, error) != TAPE_OK) {
        error_format(error, 0, "the tape does not move back by one block");
        return TAPE_IO_ERROR;
    }
    void *block = must_alloc_aligned(block_bytes);
    enum tape_result result = read_block(tape, block, block_bytes, &reply, error);
    memcpy(start, block, size);
    free(block);
    if (result != TAPE_OK) {
        error_format(error, 0, "a block of %zu bytes cannot be fetched", block_bytes);
        return TAPE_IO_ERROR;
    }
    return TAPE_OK;
}

enum tape_result os_tape_peek(struct tape *tape, void *start, size_t size, size_t *length,
                              struct error *error)
{
    struct reply reply;
    enum tape_result result = read_block(tape, start, size, &reply, error);
    int64_t block_bytes = (int64_t)size - (reply.flags & FLAG_OTHER_LENGTH ? reply.residue : 0);
    block_bytes = MIN_OF(MAX_OF(block_bytes, 1), LONGEST_BLOCK_BYTES);
    *length = MIN_OF(size, (size_t)block_bytes);
    /* Some emulated drives withhold the data unless they are asked for a block's exact length. */
    return result == TAPE_OK && reply.length < *length
               ? read_again(tape, (size_t)block_bytes, start, *length, error)
               : result;
}

enum tape_result os_tape_skip_file(struct tape *tape, struct error *error)
{
    struct command command = {.bytes = {SPACE_6, SPACE_FILEMARKS, 0, 0, 1}};
    struct reply reply;
    return send_command(tape, command, &reply, error);
}

static void read_cartridge_serial(const struct tape *tape, struct tape_status *status)
{
    /* A list's length, then an attribute's number, format and length, then its text. */
    uint8_t data[4 + 5 + 32] = {0};
    struct command command = {{READ_ATTRIBUTE, [8] = ATTRIBUTE_MEDIUM_SERIAL >> 8,
                               ATTRIBUTE_MEDIUM_SERIAL & 0xff, [13] = sizeof data},
                              data,
                              sizeof data};
    struct reply reply;
    struct error ignored;
    if (send_command(tape, command, &reply, &ignored) == TAPE_OK &&
        big_endian(data + 4, 2) == ATTRIBUTE_MEDIUM_SERIAL) {
        int length = (int)MIN_OF(big_endian(data + 7, 2), 32U);
        TEXT_FORMAT(status->cartridge, "%.*s", length, (const char *)data + 9);
        text_trim(status->cartridge);
    }
}

void tape_scsi_add_status(const struct tape *tape, struct tape_status *status)
{
    uint8_t limits[6] = {0};
    struct command command = {{READ_BLOCK_LIMITS}, limits, sizeof limits};
    struct reply reply;
    struct error ignored;
    if (send_command(tape, command, &reply, &ignored) == TAPE_OK) {
        status->max_block_bytes = big_endian(limits + 1, 3);
        status->min_block_bytes = big_endian(limits + 4, 2);
    }
    read_cartridge_serial(tape, status);
}

bool tape_scsi_is_empty(const struct tape *tape)
{
    struct command command = {.bytes = {TEST_UNIT_READY}};
    struct reply reply;
    struct error ignored;
    return send_command(tape, command, &reply, &ignored) == TAPE_IO_ERROR &&
           reply.key == KEY_NOT_READY && (reply.code & 0xff00) == CODE_NO_MEDIUM;
}
