#include "tests/unit/support/smbios_table.h"

#include <string.h>

static void store(uint8_t *field, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        field[i] = (uint8_t)(value >> (8 * i));
    }
}

void table_add(struct buffer *table, uint8_t *fields, size_t length, const char *const *strings)
{
    fields[1] = (uint8_t)length;
    buffer_add(table, fields, length);
    for (size_t i = 0; strings[i] != NULL; i++) {
        buffer_add(table, strings[i], strlen(strings[i]) + 1);
    }
    buffer_add(table, "\0", strings[0] != NULL ? 1 : 2);
}

static const char *const no_strings[] = {NULL};

void table_add_bios(struct buffer *table)
{
    uint8_t fields[0x18] = {[0x04] = 1, [0x05] = 2, [0x08] = 3};
    table_add(table, fields, sizeof fields, (const char *[]){"Acme", "2.1", "01/02/2020", NULL});
}

void table_add_array(struct buffer *table, unsigned correction, unsigned slots)
{
    uint8_t fields[0x17] = {16, [0x05] = 3, [0x06] = (uint8_t)correction};
    store(fields + 0x02, TEST_ARRAY_HANDLE, 2);
    store(fields + 0x0D, slots, 2);
    table_add(table, fields, sizeof fields, no_strings);
}

void table_add_dimm(struct buffer *table, struct test_dimm dimm)
{
    uint8_t fields[0x28] = {17, [0x12] = (uint8_t)(dimm.type != 0 ? dimm.type : 0x1A)};
    store(fields + 0x02, dimm.handle, 2);
    store(fields + 0x04, TEST_ARRAY_HANDLE, 2);
    store(fields + 0x08, dimm.total_bits != 0 ? dimm.total_bits : 0xffff, 2);
    store(fields + 0x0A, 64, 2);
    store(fields + 0x0C, MIN_OF(dimm.mebibytes, 0x7fffU), 2);
    store(fields + 0x13, dimm.detail, 2);
    store(fields + 0x15, dimm.speed, 2);
    store(fields + 0x1B, dimm.ranks, 1);
    store(fields + 0x1C, dimm.mebibytes, 4);
    const char *const texts[] = {dimm.label, dimm.bank, dimm.maker, dimm.serial, dimm.part};
    static const size_t offsets[] = {0x10, 0x11, 0x17, 0x18, 0x1A};
    const char *strings[COUNT_OF(texts) + 1] = {0};
    for (size_t i = 0, count = 0; i < COUNT_OF(texts); i++) {
        if (texts[i] != NULL) {
            strings[count++] = texts[i];
            fields[offsets[i]] = (uint8_t)count;
        }
    }
    table_add(table, fields, dimm.length != 0 ? dimm.length : sizeof fields, strings);
}

void table_add_range(struct buffer *table, unsigned handle, uint64_t start, uint64_t size,
                     unsigned interleave)
{
    uint8_t fields[0x23] = {handle != 0 ? 20 : 19};
    uint8_t *extended = fields + (handle != 0 ? 0x13 : 0x0F);
    bool is_large = (start + size) / 1024 > UINT32_MAX;
    store(fields + 0x04, is_large ? UINT32_MAX : start / 1024, 4);
    store(fields + 0x08, is_large ? UINT32_MAX : (start + size) / 1024 - 1, 4);
    store(fields + 0x0C, handle != 0 ? handle : TEST_ARRAY_HANDLE, 2);
    fields[handle != 0 ? 0x11 : 0x0E] = (uint8_t)interleave;
    store(extended, is_large ? start : 0, 8);
    store(extended + 8, is_large ? start + size - 1 : 0, 8);
    table_add(table, fields, handle != 0 ? 0x23 : 0x1F, no_strings);
}

void table_end(struct buffer *table)
{
    uint8_t fields[4] = {127};
    table_add(table, fields, sizeof fields, no_strings);
}
