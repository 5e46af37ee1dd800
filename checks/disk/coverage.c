#include "checks/disk/coverage.h"

void coverage_measure(struct coverage coverage)
{
    const struct device *device = coverage.device;
    struct step *step = device->step;
    step_measure_count(step, "passes_completed", coverage.whole_passes);
    step_measure_count(step, "covered_bytes", coverage.bytes);
    step_measure(step, "coverage_percent", 100 * ((double)coverage.bytes / (double)device->size));
    if (coverage.writes) {
        bool overwritten = coverage.whole_passes > 0 && !device->faults.old_data_may_remain &&
                           device->size == device->disk.now.size_bytes;
        step_measure_text(step, "fully_overwritten", overwritten ? "yes" : "no");
    }
}

void coverage_list_gaps(struct coverage coverage)
{
    const struct device *device = coverage.device;
    /* The other workloads do not set out to cover the surface. */
    if (device->config->workload != DISK_SURFACE) {
        return;
    }
    if (coverage.whole_passes == 0) {
        step_not_tested(device->step, "part of the disk surface",
                        "the time allowed %s %s of %s (%s), spread over the whole disk",
                        coverage.writes ? "writing and verifying" : "reading",
                        format_capacity(coverage.bytes).text, format_capacity(device->size).text,
                        disk_share_phrase((double)coverage.bytes / (double)device->size).text);
    }
    if (coverage.writes && coverage.whole_passes < 2) {
        step_not_tested(device->step, "both values of every bit",
                        "that takes two whole write-and-verify passes");
    }
}
