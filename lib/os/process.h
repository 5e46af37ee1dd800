/* Facts about this process and the system that it runs on. */
#ifndef LIB_OS_PROCESS_H
#define LIB_OS_PROCESS_H

#include "lib/text.h"

/* Has the kernel kill this process when the thread that started it ends. Async-signal-safe. */
void os_die_with_parent(void);
/* A path that executes this very program, even after an upgrade has replaced its file. */
const char *os_own_program(void);
/* Names the process in ps and top. */
void os_set_process_name(const char *name);
/* Differs from boot to boot. "" when it cannot be read. */
struct phrase os_boot_id(void);
/* Whether QUALIFY_SIMULATE_ROOT stands in for the real /sys and /proc. */
bool os_root_is_simulated(void);

#endif
