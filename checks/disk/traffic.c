#include "checks/disk/traffic.h"

#include <math.h>

void traffic_open(struct traffic *traffic, const char *name, uint64_t size, uint64_t block)
{
    uint64_t blocks_per_zone = size / block / TRAFFIC_ZONES + 1;
    *traffic = (struct traffic){.name = name, .zone_bytes = blocks_per_zone * block};
}

void traffic_add_block(struct traffic *traffic, struct extent block, double seconds)
{
    struct pace *zone = &traffic->zones[block.offset / traffic->zone_bytes];
    zone->bytes += block.size;
    zone->seconds += seconds;
    traffic->total.bytes += block.size;
    traffic->total.seconds += seconds;
}

double pace_rate(struct pace pace)
{
    return pace.bytes > 0 && pace.seconds > 0 ? (double)pace.bytes / pace.seconds : NAN;
}

void traffic_measure_curves(const struct traffic *traffic, struct step *step)
{
    step_measure_latency(step, traffic->name, &traffic->latency);
    if (traffic->total.bytes == 0) {
        return;
    }
    json_t *points = json_array();
    for (uint64_t zone = 0; zone < TRAFFIC_ZONES; zone++) {
        uint64_t offset = zone * traffic->zone_bytes;
        double rate = pace_rate(traffic->zones[zone]);
        if (isfinite(rate)) {
            append(points, json_pack("[II]", (json_int_t)offset, (json_int_t)llround(rate)));
        }
    }
    struct phrase name = phrase_printf("%s_rate", traffic->name);
    step_series(step, &(struct series){name.text, "offset", "bytes", "rate", "bytes_per_second"},
                points);
}
