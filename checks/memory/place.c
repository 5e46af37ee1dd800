#include "checks/memory/place.h"

#include <inttypes.h>

#include "lib/os/memory.h"

struct memory_place memory_place_find(const struct smbios *tables, const void *byte,
                                      json_t *details)
{
    struct memory_place place = {.byte = byte, .node = os_memory_node_of(byte)};
    struct error error;
    if (!os_memory_physical_address(byte, &place.physical, &error)) {
        put_text(details, "no_physical_address", error.message);
        return place;
    }
    place.dimm = dimm_at_address(tables, place.physical);
    if (place.dimm == NULL) {
        put_text(details, "no_dimm", "the firmware's tables do not tie this address to one module");
    }
    return place;
}

struct phrase memory_place_describe(const struct memory_place *place)
{
    if (place->physical == 0) {
        return phrase_printf("virtual address 0x%" PRIxPTR, (uintptr_t)place->byte);
    }
    return phrase_printf("physical address 0x%" PRIx64 "%s%s", place->physical,
                         place->dimm != NULL ? " in " : "",
                         place->dimm != NULL ? place->dimm->id : "");
}

void memory_place_put(const struct memory_place *place, json_t *details)
{
    put_hex(details, "virtual_address", (uintptr_t)place->byte);
    if (place->physical != 0) {
        put_hex(details, "physical_address", place->physical);
    }
    if (place->node >= 0) {
        put_count(details, "node", (uint64_t)place->node);
    }
    if (place->dimm != NULL) {
        put_text(details, "dimm", place->dimm->id);
        put_text(details, "dimm_part_number", place->dimm->part_number);
        put_text(details, "dimm_serial", place->dimm->serial);
    }
}
