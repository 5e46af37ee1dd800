#include "checks/memory/sizing.h"

#include "checks/memory/pattern.h"

#define ROOM_FOR_SYSTEM (256 * MIB)
#define ROOM_PER_NEIGHBOUR (64 * MIB)
#define LEAST_PER_THREAD (64 * KIB)

uint64_t memory_room_to_leave(uint64_t available, size_t neighbours)
{
    /* The second part grows with the machine, as page tables and the kernel's own reserves do. */
    uint64_t system = MIN_OF(ROOM_FOR_SYSTEM, available / 4) + available / 64;
    /* Most workers need far less than their allowance, so a small machine still gets a test. */
    return MIN_OF(system + neighbours * ROOM_PER_NEIGHBOUR, available - available / 8);
}

bool memory_choose_size(struct share wanted, const struct memory_supply *supply, size_t neighbours,
                        size_t *bytes, struct error *error)
{
    uint64_t available = supply->available_bytes;
    uint64_t usable = available - memory_room_to_leave(available, neighbours);
    usable = MIN_OF(usable, SIZE_MAX / 2);
    const char *where = supply->confined ? " within this process's memory limit" : "";
    if (wanted.bytes > usable) {
        return error_set(error,
                         "a size of %s does not fit: %s of memory is available%s, of which %s can "
                         "be tested; give a smaller size or a percentage",
                         format_size(wanted.bytes).text, format_size(available).text, where,
                         format_size(usable).text);
    }
    uint64_t size = share_of(wanted, available);
    size = MIN_OF(size, usable);
    if (size < MEMORY_LEAST_SIZE) {
        return error_set(error,
                         "%s is too little memory to test, of %s available%s; the least is %s",
                         format_size(size).text, format_size(available).text, where,
                         format_size(MEMORY_LEAST_SIZE).text);
    }
    *bytes = (size_t)(size - size % BLOCK_BYTES);
    return true;
}

size_t memory_choose_threads(uint64_t wanted, const struct cpu_list *cpus, size_t bytes)
{
    uint64_t threads = wanted != 0 ? wanted : cpus->count;
    return (size_t)MIN_OF(threads, bytes / LEAST_PER_THREAD);
}
