#include <inttypes.h>
#include <unistd.h>

#include "checks/disk/surface.h"

/* With one spare block and the tables, this keeps a worker under 64 MiB. */
#define IN_FLIGHT_LIMIT (32 * MIB)

static const char *const modes[] = {
    [DISK_MODE_AUTO] = "auto", [DISK_MODE_READ] = "read", [DISK_MODE_WRITE] = "write", NULL};
static const char *const engines[] = {[DISK_ENGINE_AUTO] = "auto",
                                      [DISK_ENGINE_IO_URING] = "io_uring",
                                      [DISK_ENGINE_THREADS] = "threads",
                                      NULL};

static const struct option_spec options[] = {
    OPTION_CHOICE(struct disk_config, mode, "auto", .choices = modes,
                  .help = "Scan read-only, or overwrite and verify; auto writes where consent was "
                          "given"),
    OPTION_COUNT(struct disk_config, passes, "2", .min = "1", .max = "1000",
                 .help = "Write-and-verify passes in a stage without a duration; two store both "
                         "values of every bit. A read-only scan makes one pass"),
    OPTION_DURATION(struct disk_config, max_latency, "2s", .min = "1ms", .unlimited = "none",
                    .help = "Longest time that the disk may keep a request waiting"),
    OPTION_SIZE(struct disk_config, block_size, "1MiB", .min = "4KiB", .max = "8MiB",
                .multiple_of = 4 * KIB, .help = "Size of each request"),
    OPTION_COUNT(struct disk_config, queue_depth, "4", .min = "1", .max = "256",
                 .help = "Requests in flight; together they may hold 32 MiB"),
    OPTION_CHOICE(struct disk_config, engine, "auto", .choices = engines,
                  .help = "How requests are made; auto takes io_uring where it works"),
};

static bool validate(const void *config, struct error *error)
{
    const struct disk_config *given = config;
    return given->block_size * given->queue_depth <= IN_FLIGHT_LIMIT ||
           error_set(error, "block_size times queue_depth is %s; the limit is %s",
                     format_size(given->block_size * given->queue_depth).text,
                     format_size(IN_FLIGHT_LIMIT).text);
}

static void list_blind_spots(struct step *step, const struct target *disk, bool writes)
{
    const struct disk_config *config = step_config(step);
    if (!writes) {
        step_not_tested(step, "writing, and whether data reads back right", "%s",
                        config->mode == DISK_MODE_READ
                            ? "the scan is read-only"
                            : "the scan is read-only, since --destroy does not name the disk");
    }
    uint64_t rest = disk->sector_bytes > 0 ? disk->size_bytes % disk->sector_bytes : 0;
    if (rest > 0) {
        step_not_tested(step, "the end of the image",
                        "its last %" PRIu64 " bytes fill no sector of %" PRIu64 " bytes", rest,
                        disk->sector_bytes);
    }
}

static enum outcome probe(struct step *step, struct error *error)
{
    bool writes = disk_wants_to_write(step_config(step), step_target(step));
    struct open_disk disk;
    enum outcome outcome =
        writes ? gate_probe_for_writing(step, error) : gate_open_for_reading(step, &disk, error);
    if (outcome != OUTCOME_DONE) {
        return outcome;
    }
    if (!writes) {
        close(disk.fd);
    }
    list_blind_spots(step, step_target(step), writes);
    return OUTCOME_DONE;
}

static enum outcome run(struct step *step, struct error *error)
{
    bool writes = disk_wants_to_write(step_config(step), step_target(step));
    struct open_disk disk;
    enum outcome outcome = writes ? gate_open_for_writing(step, &disk, error)
                                  : gate_open_for_reading(step, &disk, error);
    if (outcome != OUTCOME_DONE) {
        return outcome;
    }
    struct device *device = device_open(step, &disk, error);
    if (device == NULL) {
        return OUTCOME_INCOMPLETE;
    }
    list_blind_spots(step, &disk.now, writes);
    if (!disk.direct) {
        step_not_tested(step, "the medium under the image",
                        "its file system has no direct I/O, so the page cache may have answered");
    }

    surface_test(device, writes);
    if (device->state == DEVICE_OUR_ERROR) {
        *error = device->error;
        outcome = OUTCOME_INCOMPLETE;
    } else if (device->state == DEVICE_STOPPED) {
        outcome = step_ends(OUTCOME_INCOMPLETE, error, "stopped while %s", device->phase.text);
    }
    device_close(device);
    return outcome;
}

const struct check disk_check = {
    .name = "disk",
    .summary = "Write and verify every sector, or read it, and time each request",
    .subject = "disk surfaces",
    .target = TARGET_DISK,
    .load = true,
    .options = OPTION_TABLE(struct disk_config, options, .validate = validate),
    .findings = &disk_findings,
    .plan = disk_plan,
    .probe = probe,
    .run = run,
};
