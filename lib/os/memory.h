/* How much RAM there is, and mappings of it for testing. */
#ifndef LIB_OS_MEMORY_H
#define LIB_OS_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#include "lib/error.h"

struct memory_supply {
    uint64_t system_bytes;    /* all that the kernel manages */
    uint64_t available_bytes; /* what this process can take without swapping or being killed */
    bool confined;            /* a limit on its group of processes sets `available_bytes` */
};

bool os_memory_supply(struct memory_supply *supply, struct error *error);

/*
 * Zeroed and page-aligned, on huge pages where possible. A page gets its RAM when it is first
 * written, near the CPU that writes it. NULL on error.
 */
void *os_memory_map(size_t size, struct error *error);
void os_memory_unmap(void *memory, size_t size);
/* Keeps each page in RAM from its first use. It touches none, and so takes no time. */
bool os_memory_lock(void *memory, size_t size, struct error *error);

/* Where a byte of this process lies in RAM at this moment. Ordinary users are denied. */
bool os_memory_physical_address(const void *byte, uint64_t *address, struct error *error);

/* Asks that this process be the first to be killed when memory runs out. */
bool os_memory_volunteer_for_kill(struct error *error);

#endif
