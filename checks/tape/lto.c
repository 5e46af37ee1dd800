#include "checks/tape/lto.h"

#include "lib/alloc.h"

/*
 * Where makers differ, the lower figure stands. The floors of LTO-4 to LTO-6 and of type M are not
 * from a maker's manual. LTO-1 is left out: DLT1, at 3 MB/s, shares its code 0x40.
 */
static const struct lto_generation generations[] = {
    {0x42, "LTO-2", 30e6, 10e6},          {0x44, "LTO-3", 80e6, 27e6},
    {0x46, "LTO-4", 120e6, 40e6},         {0x58, "LTO-5", 140e6, 40e6},
    {0x5a, "LTO-6", 160e6, 40e6},         {0x5c, "LTO-7", 300e6, 100e6},
    {0x5d, "LTO-7 type M", 300e6, 100e6}, {0x5e, "LTO-8", 300e6, 112e6},
    {0x60, "LTO-9", 284e6, 177e6},
};

const struct lto_generation *lto_generation_of(uint8_t density)
{
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        if (generations[i].density == density) {
            return &generations[i];
        }
    }
    return NULL;
}
