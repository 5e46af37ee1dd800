#include <inttypes.h>
#include <math.h>

#include "checks/disk/config.h"
#include "lib/units.h"

static const struct {
    uint64_t block_size, queue_depth;
} defaults[] = {
    [DISK_SURFACE] = {MIB, 4},
    [DISK_STREAM] = {MIB, 8},
    [DISK_RANDOM] = {4 * KIB, 32},
    /* Large enough to fill a shingled disk's cache of tens of gigabytes within minutes. */
    [DISK_SUSTAINED] = {256 * KIB, 4},
};

uint64_t disk_block_size(const struct disk_config *config)
{
    return config->block_size > 0 ? config->block_size : defaults[config->workload].block_size;
}

uint64_t disk_queue_depth(const struct disk_config *config)
{
    uint64_t fitting = DISK_IN_FLIGHT_LIMIT / disk_block_size(config);
    return config->queue_depth > 0 ? config->queue_depth
                                   : MIN_OF(fitting, defaults[config->workload].queue_depth);
}

bool disk_is_shuffled(const struct disk_config *config)
{
    return config->workload == DISK_RANDOM || config->workload == DISK_SUSTAINED;
}

bool disk_wants_to_write(const struct disk_config *config, const struct target *target)
{
    return config->workload != DISK_STREAM &&
           (config->mode == DISK_MODE_WRITE || (config->mode == DISK_MODE_AUTO && target->consent));
}

uint64_t disk_passes(const struct disk_config *config, bool writes)
{
    return writes && config->workload == DISK_SURFACE ? config->passes : 1;
}

struct phrase disk_share_phrase(double fraction)
{
    return fraction < 0.0001 ? phrase_printf("under 0.01%%")
                             : phrase_printf("%.2g%%", fmin(99, 100 * fraction));
}

/* Over the whole surface, so well under the figure on a data sheet. */
static double assumed_rate(const struct target *target)
{
    if (text_equal(target->transport, "usb")) {
        return 100e6;
    }
    if (text_equal(target->transport, "nvme")) {
        return 1000e6;
    }
    return target->rotational ? 150e6 : 400e6;
}

static void plan_sequential(const struct disk_config *config, const struct target *target,
                            double duration, struct step_plan *plan)
{
    double rate = assumed_rate(target);
    double pass_seconds = (double)target->size_bytes * (plan->writes ? 2 : 1) / rate;
    uint64_t passes = disk_passes(config, plan->writes);
    plan->seconds = pass_seconds * (double)passes;

    const char *pass = plan->writes ? "write-and-verify pass" : "read-only pass";
    struct phrase work;
    if (duration <= 0) {
        work = phrase_printf("%" PRIu64 " %s%s", passes, pass, passes == 1 ? "" : "es");
    } else if (duration < pass_seconds) {
        work = phrase_printf("time for a %s over %s of the surface", pass,
                             disk_share_phrase(duration / pass_seconds).text);
    } else {
        work = phrase_printf("a %s every %s", pass, format_duration(pass_seconds).text);
    }
    TEXT_FORMAT(plan->note, "%s, at an assumed %s", work.text, format_rate(rate).text);
}

static void plan_shuffled(const struct disk_config *config, const struct target *target,
                          struct step_plan *plan)
{
    uint64_t block = disk_block_size(config);
    double each = (target->rotational ? 6e-3 : 50e-6) + (double)block / assumed_rate(target);
    double requests = (double)MIN_OF(config->requests, target->size_bytes / block + 1);
    const char *work = "reads";
    if (plan->writes) {
        bool mixed = config->workload == DISK_RANDOM;
        requests *= 1 + (mixed ? 1 / config->write_share : 1);
        work = mixed ? "reads and verified writes" : "verified writes";
    }
    plan->seconds = requests * each;
    TEXT_FORMAT(plan->note, "random %s of %s, at an assumed %.0f a second", work,
                format_size(block).text, 1 / each);
}

void disk_plan(const void *config, const struct target *target, double duration,
               struct step_plan *plan)
{
    const struct disk_config *options = config;
    plan->writes = disk_wants_to_write(options, target);
    /* Another step on the same disk would pass for a limit of its controller. */
    plan->alone = options->workload == DISK_STREAM;
    if (options->workload == DISK_SUSTAINED && !plan->writes) {
        return;
    }
    if (disk_is_shuffled(options)) {
        plan_shuffled(options, target, plan);
    } else {
        plan_sequential(options, target, duration, plan);
    }
}
