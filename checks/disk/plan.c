#include <inttypes.h>
#include <math.h>

#include "checks/disk/config.h"
#include "lib/units.h"

bool disk_wants_to_write(const struct disk_config *config, const struct target *target)
{
    return config->mode == DISK_MODE_WRITE || (config->mode == DISK_MODE_AUTO && target->consent);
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

void disk_plan(const void *config, const struct target *target, double duration,
               struct step_plan *plan)
{
    const struct disk_config *options = config;
    double rate = assumed_rate(target);
    plan->writes = disk_wants_to_write(options, target);
    double pass_seconds = (double)target->size_bytes * (plan->writes ? 2 : 1) / rate;
    plan->seconds = pass_seconds * (plan->writes ? (double)options->passes : 1);

    const char *pass = plan->writes ? "write-and-verify pass" : "read-only pass";
    struct phrase work;
    if (duration <= 0) {
        uint64_t passes = plan->writes ? options->passes : 1;
        work = phrase_printf("%" PRIu64 " %s%s", passes, pass, passes == 1 ? "" : "es");
    } else if (duration < pass_seconds) {
        work = phrase_printf("time for a %s over %s of the surface", pass,
                             disk_share_phrase(duration / pass_seconds).text);
    } else {
        work = phrase_printf("a %s every %s", pass, format_duration(pass_seconds).text);
    }
    TEXT_FORMAT(plan->note, "%s, at an assumed %s", work.text, format_rate(rate).text);
}
