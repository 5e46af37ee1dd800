#include "checks/disk/surface.h"

#include <math.h>

#include "checks/disk/sweep.h"
#include "lib/clock.h"

/* The trial that shows how fast a timed step can verify. */
#define TRIAL_SHARE 0.02
#define LONGEST_TRIAL_SECONDS 10.0
/* Too much time set aside for verifying is not lost: another batch follows. */
#define VERIFY_MARGIN 1.25
/* How far past the deadline verifying may run on a disk that has slowed down. */
#define OVERRUN_SHARE 0.02
#define OVERRUN_SECONDS 5.0
#define CURVE_INTERVAL 3600.0

/*
 * A pass is one batch: write everything, flush, verify everything. Only a pass that may not fit in
 * the time left is cut into several.
 */
struct surface {
    struct device *device;
    struct route route;
    double duration;
    double deadline;   /* by clock_seconds(); INFINITY without a duration */
    uint64_t finished; /* the bytes of this pass, along its route, that need no more work */
};

/*
 * Odd passes write in the exact reverse order. Of any two blocks, each is thus once written after
 * the other, and a write that also lands on the other one cannot be covered up both times.
 */
static struct sweep sweep_from(const struct surface *surface, enum sweep_kind kind, uint64_t done,
                               double deadline)
{
    enum heading heading = HEADING_FORWARD;
    if (kind != SWEEP_READ && surface->device->pass % 2 == 1) {
        heading = kind == SWEEP_WRITE ? HEADING_BACKWARD : HEADING_BACKWARD_BY_STRIPE;
    }
    return (struct sweep){
        .kind = kind,
        .walk = walk_start(&surface->route, heading, done, surface->route.size - done),
        .deadline = deadline,
    };
}

/* Over the `size` bytes that follow the finished ones. */
static uint64_t sweep_batch(struct surface *surface, enum sweep_kind kind, uint64_t size,
                            double deadline)
{
    struct sweep sweep = sweep_from(surface, kind, surface->finished, deadline);
    sweep.walk = walk_start(&surface->route, sweep.walk.heading, surface->finished, size);
    return sweep_run(surface->device, sweep);
}

/* The gate knows this run's disk by its ends, so they come first. Gives the bytes written. */
static uint64_t write_ends(struct surface *surface)
{
    struct device *device = surface->device;
    uint64_t written =
        sweep_batch(surface, SWEEP_WRITE, surface->route.head + surface->route.tail, INFINITY);
    if (device->state == DEVICE_WORKING && !gate_ends_written(device->step, &device->error)) {
        device->state = DEVICE_OUR_ERROR;
    }
    return written;
}

/* Writes a little more and reads some back, to learn the read rate. The batch verifies it again. */
static uint64_t make_trial(struct surface *surface, uint64_t written)
{
    double seconds = fmin(surface->duration * TRIAL_SHARE, LONGEST_TRIAL_SECONDS);
    written += sweep_run(surface->device,
                         sweep_from(surface, SWEEP_WRITE, written, clock_seconds() + seconds));
    if (written < surface->route.size) {
        sweep_batch(surface, SWEEP_VERIFY, written, clock_seconds() + seconds);
    }
    return written;
}

/* Adds to a batch for as long as there will be time to verify all of it. Gives its new size. */
static uint64_t write_batch(struct surface *surface, uint64_t written)
{
    uint64_t done = surface->finished + written;
    if (done == surface->route.size) {
        return written;
    }
    struct sweep sweep = sweep_from(surface, SWEEP_WRITE, done, surface->deadline);
    double read_rate = pace_rate(surface->device->reads.total);
    if (isfinite(read_rate)) {
        sweep.reserve_per_byte = VERIFY_MARGIN / read_rate;
        sweep.deadline -= sweep.reserve_per_byte * (double)written;
    }
    return written + sweep_run(surface->device, sweep);
}

static void write_and_verify_batch(struct surface *surface)
{
    struct device *device = surface->device;
    uint64_t written = 0;
    if (device->pass == 0 && surface->finished == 0) {
        written = write_ends(surface);
        if (surface->duration > 0) {
            written = make_trial(surface, written);
        }
    }
    written = write_batch(surface, written);

    double overrun = OVERRUN_SECONDS + surface->duration * OVERRUN_SHARE;
    uint64_t verified = sweep_batch(surface, SWEEP_VERIFY, written, surface->deadline + overrun);
    surface->finished += verified;
    if (device->state == DEVICE_WORKING && verified < written) {
        step_not_tested(device->step, "the last data written",
                        "reading slowed down, and the time ran out with %s not verified",
                        format_capacity(written - verified).text);
    }
}

static void measure_coverage(const struct surface *surface)
{
    const struct device *device = surface->device;
    uint64_t covered = device->pass > 0 ? device->size : surface->finished;
    step_measure_count(device->step, "passes_completed", device->pass);
    step_measure_count(device->step, "covered_bytes", covered);
    step_measure(device->step, "coverage_percent", 100 * ((double)covered / (double)device->size));
}

static void list_what_is_left(const struct surface *surface, bool writes)
{
    const struct device *device = surface->device;
    if (device->state != DEVICE_WORKING) {
        return;
    }
    if (device->pass == 0) {
        step_not_tested(device->step, "part of the disk surface",
                        "the time allowed %s %s of %s (%s), spread over the whole disk",
                        writes ? "writing and verifying" : "reading",
                        format_capacity(surface->finished).text, format_capacity(device->size).text,
                        disk_share_phrase((double)surface->finished / (double)device->size).text);
    }
    if (writes && device->pass < 2) {
        step_not_tested(device->step, "both values of every bit",
                        "that takes two whole write-and-verify passes");
    }
}

void surface_test(struct device *device, bool writes)
{
    struct surface surface = {
        .device = device,
        .duration = step_duration(device->step),
        .deadline = clock_seconds() + step_time_left(device->step),
    };
    surface.route = route_make(device->size, device->block, writes ? device->disk.end_bytes : 0,
                               surface.duration);
    bool timed = surface.duration > 0;
    uint64_t passes = writes ? device->config->passes : 1;
    device->planned_bytes = timed ? 0 : (double)device->size * (double)passes * (writes ? 2 : 1);

    double curves_due = clock_seconds() + CURVE_INTERVAL;
    sweep_wake(device);
    do {
        if (writes) {
            write_and_verify_batch(&surface);
        } else {
            surface.finished += sweep_run(
                device, sweep_from(&surface, SWEEP_READ, surface.finished, surface.deadline));
        }
        if (surface.finished == device->size) {
            surface.finished = 0;
            device->pass++;
        }
        measure_coverage(&surface);
        if (clock_seconds() >= curves_due) {
            curves_due = clock_seconds() + CURVE_INTERVAL;
            device_measure_curves(device);
        }
    } while (device->state == DEVICE_WORKING &&
             (timed ? step_goes_on(device->step) : device->pass < passes));
    list_what_is_left(&surface, writes);
}
