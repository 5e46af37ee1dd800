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
 * written, near the CPU that writes it, unless the user has set another policy. NULL on error.
 */
void *os_memory_map(size_t size, struct error *error);
void os_memory_unmap(void *memory, size_t size);
/* Keeps each page in RAM from its first use. It touches none, and so takes no time. */
bool os_memory_lock(void *memory, size_t size, struct error *error);

/* Where a byte of this process lies in RAM at this moment. Ordinary users are denied. */
bool os_memory_physical_address(const void *byte, uint64_t *address, struct error *error);

/* NUMA nodes are numbered from 0 up to this, with gaps. */
#define MEMORY_NODE_LIMIT 1024U

/* 0 for a node that is absent or has no RAM. */
uint64_t os_memory_node_bytes(unsigned node);
/* That of a byte, and that of the calling thread's CPU. Negative if the system does not tell. */
int os_memory_node_of(const void *byte);
int os_memory_nearest_node(void);

/* A page that the system took away, because the hardware reported its data as corrupt. */
struct lost_page {
    const void *start;
    uint64_t physical_address; /* 0 if the system does not tell */
};

/*
 * Lets the process outlive an access to such a page within one mapping: a fresh page of zeros takes
 * its place, and the loss is recorded. Any other bus error stays fatal. One mapping at a time.
 */
void os_memory_guard(void *memory, size_t size);
void os_memory_unguard(void);
/* The losses since os_memory_guard(), in order; NULL past the last. Both are thread-safe. */
const struct lost_page *os_memory_lost_page(size_t index);
bool os_memory_is_lost(const void *byte);

/* Asks that this process be the first to be killed when memory runs out. */
bool os_memory_volunteer_for_kill(struct error *error);

#endif
