#include "checks/disk/stall.h"

#include <math.h>

/* Longer than a spin-up, or than writing out a full cache. */
#define PATIENCE_SECONDS 60.0

/* Why the delay may not be the disk's own; NULL if it is. */
static const char *excuse(const struct device *device)
{
    if (device->disk.now.in_use[0] != '\0' || step_target(device->step)->in_use[0] != '\0') {
        return "Others are using this disk, and may have caused the wait. Test it when it is idle.";
    }
    if (!device->disk.direct) {
        return "The image is behind the page cache, which may have caused the wait.";
    }
    return NULL;
}

void stall_judge(struct device *device, struct slot *slot)
{
    const struct io_request *request = &slot->request;
    double limit = fmax(device->config->max_latency, slot->may_take_long ? PATIENCE_SECONDS : 0);
    if (!slot->may_take_long) {
        device->longest_silence = fmax(device->longest_silence, request->silence);
    }
    if (request->silence <= limit || slot->stall_reported) {
        return;
    }
    slot->stall_reported = true;
    device->stalls++;

    json_t *details = request->operation == IO_FLUSH
                          ? json_object()
                          : sectors_details(device_sectors(device, request), device->sector);
    put_real(details, "seconds", request->silence);
    put_real(details, "limit_seconds", limit);
    const char *advice = excuse(device);
    step_finding(device->step,
                 (struct finding){.type = &disk_codes[DISK_STALL],
                                  .advice = advice,
                                  .only_warn = advice != NULL,
                                  .details = details},
                 "%s %s %s; the limit is %s", device_request_phrase(device, request).text,
                 request->pending ? "has had no answer for" : "took",
                 format_duration(request->silence).text, format_duration(limit).text);
}

void stall_watch(struct device *device, struct slot *slot)
{
    if (slot->request.silence > PATIENCE_SECONDS) {
        stall_judge(device, slot);
    }
}
