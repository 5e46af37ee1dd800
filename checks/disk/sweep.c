#include "checks/disk/sweep.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "checks/disk/recover.h"
#include "checks/disk/verify.h"
#include "lib/clock.h"

static bool begin_block(struct device *device, struct sweep *sweep, struct slot *slot)
{
    uint64_t walked = sweep->walk.walked;
    double reserve = sweep->reserve_per_byte * (double)walked;
    struct extent block;
    if ((walked > 0 && clock_seconds() + reserve >= sweep->deadline) ||
        !walk_next(&sweep->walk, &block)) {
        return false;
    }
    struct io_request request = {IO_READ, block.offset, block.size, .data = slot->buffer};
    if (sweep->kind == SWEEP_WRITE) {
        request.operation = IO_WRITE;
        stamp_fill(request.data, request.size, device_stamp(device, block.offset));
    }
    device_submit(device, slot, request);
    return true;
}

static bool end_block(struct device *device, enum sweep_kind kind, struct slot *slot)
{
    return device_wait(device, slot) &&
           (slot->request.error == 0 || recover(device, slot->request)) &&
           (kind != SWEEP_VERIFY || verify_read(device, &slot->request));
}

static void transfer_patiently(struct device *device, struct io_request request)
{
    if (device_transfer_patiently(device, request) && device->spare.request.error != 0) {
        recover(device, device->spare.request);
    }
}

static void prepare(struct device *device, enum sweep_kind kind)
{
    static const char *const verbs[] = {
        [SWEEP_READ] = "reading",
        [SWEEP_WRITE] = "writing",
        [SWEEP_VERIFY] = "verifying",
    };
    device->phase = phrase_printf("%s, pass %" PRIu64, verbs[kind], device->pass + 1);
    if (kind != SWEEP_WRITE && !device->disk.direct) {
        /* Advice only; the report says that the cache may have answered. */
        (void)posix_fadvise(device->disk.fd, 0, 0, POSIX_FADV_DONTNEED);
    }
    /* A read that succeeds and delivers nothing must not find the written data still there. */
    for (size_t i = 0; kind == SWEEP_VERIFY && i < device->config->queue_depth; i++) {
        memset(device->slots[i].buffer, 0, device->block);
    }
}

/*
 * Blocks end in the order in which they began, so the work done has no holes, and a request that
 * the disk passes over soon stands alone, where its wait cannot be put down to the others.
 */
uint64_t sweep_run(struct device *device, struct sweep sweep)
{
    if (device->state != DEVICE_WORKING) {
        return 0;
    }
    prepare(device, sweep.kind);
    struct traffic *traffic = sweep.kind == SWEEP_WRITE ? &device->writes : &device->reads;
    uint64_t depth = device->config->queue_depth;
    uint64_t begun = 0;
    uint64_t done_bytes = 0;
    bool more = true;
    double mark = io_queue_clock(device->queue);
    for (uint64_t ended = 0;; ended++) {
        while (more && begun - ended < depth) {
            more = begin_block(device, &sweep, &device->slots[begun % depth]);
            begun += more;
        }
        if (ended == begun) {
            break;
        }
        struct slot *slot = &device->slots[ended % depth];
        if (!end_block(device, sweep.kind, slot)) {
            break;
        }
        double now = io_queue_clock(device->queue);
        traffic_add_block(traffic, (struct extent){slot->request.offset, slot->request.size},
                          now - mark);
        mark = now;
        done_bytes += slot->request.size;
    }
    if (sweep.kind == SWEEP_WRITE) {
        /* Until the flush, the data may be in the drive's cache alone, so it counts in the rate. */
        transfer_patiently(device, (struct io_request){.operation = IO_FLUSH});
        traffic->total.seconds += io_queue_clock(device->queue) - mark;
    }
    fault_log_flush(&device->faults);
    if (device->state == DEVICE_WORKING && fault_log_is_full(&device->faults)) {
        device_give_up(device, "there are too many faults to keep track of");
    }
    return done_bytes;
}

void sweep_wake(struct device *device)
{
    /* A sleeping disk answers from its cache, so ask for a sector that is unlikely to be there. */
    struct stamp stamp = device_stamp(device, 0);
    uint64_t lba = mix64(stamp.run + stamp.pass + 1) % (device->size / device->sector);
    device->phase = phrase_printf("waking the disk");
    transfer_patiently(device, (struct io_request){IO_READ, lba * device->sector, device->sector,
                                                   .data = device->spare.buffer});
    device->started = clock_seconds();
}
