#include "checks/smart/keep_awake.h"

#include <stdlib.h>
#include <unistd.h>

#include "lib/os/drives.h"

#define INTERVAL_SECONDS 25
#define BLOCK_BYTES 4096
/* A prime number of blocks, far enough that no read-ahead has the next one in a cache. */
#define STRIDE 1000003

void keep_awake(struct step *step, struct keep_awake *state)
{
    const struct target *target = step_target(step);
    uint64_t blocks = target->size_bytes / BLOCK_BYTES;
    if (blocks == 0 || step_clock(step) < state->due) {
        return;
    }
    state->due = step_clock(step) + INTERVAL_SECONDS;
    struct error error = {0};
    bool direct = false;
    int fd = os_disk_open(target->path, DISK_READ, &direct, &error);
    if (fd < 0) {
        step_not_tested(step, "keeping the drive awake", "%s", error.message);
        return;
    }
    /* A read that fails has reached the drive too; judging the surface is the self-test's job. */
    void *block = must_alloc_aligned(BLOCK_BYTES);
    uint64_t address = (uint64_t)state->due * STRIDE % blocks * BLOCK_BYTES;
    if (pread(fd, block, BLOCK_BYTES, (off_t)address) == BLOCK_BYTES) {
        state->bytes_read += BLOCK_BYTES;
        step_measure_count(step, "bytes_read", state->bytes_read);
    }
    free(block);
    close(fd);
}
