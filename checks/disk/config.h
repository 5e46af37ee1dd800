/* The disk check's options, and what follows from them before any disk is opened. */
#ifndef CHECKS_DISK_CONFIG_H
#define CHECKS_DISK_CONFIG_H

#include "checks/check.h"

enum disk_mode {
    DISK_MODE_AUTO,
    DISK_MODE_READ,
    DISK_MODE_WRITE,
};

enum disk_engine {
    DISK_ENGINE_AUTO,
    DISK_ENGINE_IO_URING,
    DISK_ENGINE_THREADS,
};

struct disk_config {
    enum disk_mode mode;
    uint64_t passes;
    double max_latency;
    uint64_t block_size;
    uint64_t queue_depth;
    enum disk_engine engine;
};

/* Whether the step asks to write. Only the gate can allow it. */
bool disk_wants_to_write(const struct disk_config *config, const struct target *target);
/* "49%", "0.25%", "under 0.01%": for a part, so never "100%". */
struct phrase disk_share_phrase(double fraction);
void disk_plan(const void *config, const struct target *target, double duration,
               struct step_plan *plan);

#endif
