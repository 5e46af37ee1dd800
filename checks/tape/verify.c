#include "checks/tape/verify.h"

#include <inttypes.h>

static struct phrase describe_damage(const uint8_t *block, size_t offset, struct stamp stamp)
{
    stamp.address += offset;
    struct damage damage = stamp_diagnose(block + offset, stamp);
    size_t first = offset + damage.first_byte;
    switch (damage.kind) {
    case DAMAGE_MISPLACED:
        return phrase_printf("out of order: the data written at byte %" PRIu64 " came back",
                             damage.found.address - offset);
    case DAMAGE_STALE:
        return phrase_printf("the data of an earlier pass came back");
    case DAMAGE_TORN:
    case DAMAGE_FOREIGN:
        return phrase_printf("from its byte %zu, the block holds data that was not written", first);
    default:
        return phrase_printf("byte %zu of the block reads 0x%02x, but 0x%02x was written", first,
                             damage.observed, damage.expected);
    }
}

static struct phrase describe_reading(const struct tape_reading *reading)
{
    switch (reading->result) {
    case TAPE_FILEMARK:
        return phrase_printf("a filemark");
    case TAPE_END_OF_DATA:
        return phrase_printf("the end of the data");
    case TAPE_LONG_BLOCK:
        return phrase_printf("a longer block");
    default:
        return phrase_printf("a block of %zu bytes", reading->length);
    }
}

bool tape_verify(const struct tape_reading *reading, size_t size, struct stamp stamp,
                 struct phrase *difference)
{
    if (size == 0) {
        *difference = phrase_printf("a filemark was written, but %s came back",
                                    reading->result == TAPE_END_OF_DATA ? "nothing" : "a block");
        return reading->result == TAPE_FILEMARK;
    }
    if (reading->result != TAPE_OK || reading->length != size) {
        *difference = phrase_printf("a block of %zu bytes was written, but %s came back", size,
                                    describe_reading(reading).text);
        return false;
    }
    size_t offset = stamp_find_mismatch(reading->block, size, stamp);
    if (offset < size) {
        *difference = describe_damage(reading->block, offset, stamp);
    }
    return offset == size;
}
