#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/os/linux/sysfs.h"
#include "lib/os/memory.h"
#include "lib/units.h"

uint64_t os_memory_node_bytes(unsigned node)
{
    static const char key[] = "MemTotal:";
    struct buffer text = {0};
    struct error ignored;
    bool ok = file_read(sysfs_path("/sys/devices/system/node/node%u/meminfo", node).text, MIB,
                        &text, &ignored);
    const char *total = ok ? strstr(buffer_text(&text), key) : NULL;
    uint64_t bytes = total != NULL ? strtoull(total + strlen(key), NULL, 10) * KIB : 0;
    buffer_free(&text);
    return bytes;
}

int os_memory_node_of(const void *byte)
{
    /* Without target nodes, the call moves nothing and touches nothing. */
    int node = -1;
    return syscall(SYS_move_pages, 0, 1UL, &byte, NULL, &node, 0) == 0 ? node : -1;
}

int os_memory_nearest_node(void)
{
    unsigned node = 0;
    return syscall(SYS_getcpu, NULL, &node, NULL) == 0 ? (int)node : -1;
}
