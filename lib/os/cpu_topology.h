/* Where each processor sits, and of what kind it is. */
#ifndef LIB_OS_CPU_TOPOLOGY_H
#define LIB_OS_CPU_TOPOLOGY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cpu_place {
    unsigned number;
    unsigned first_sibling; /* the lowest CPU of the same core */
    unsigned siblings;      /* the hardware threads of that core, this one included */
    int package, core;      /* the firmware's numbers; negative if the system does not tell */
    /* These tell the cores of a hybrid processor apart, and mean nothing by themselves. */
    uint64_t design;
    uint64_t top_frequency, capacity; /* 0 if the system does not tell */
};

/* Where the system tells nothing, each CPU is a core of its own and all are alike. */
struct cpu_place os_cpu_place(unsigned number);
/* Those that this process may not use are counted too. 0 if the system does not tell. */
size_t os_cpu_count_online(void);
/* Whether the CPUs are a hypervisor's, which may run each on any core of the host. */
bool os_cpu_is_virtual(void);

#endif
