#include "checks/tape/timeline.h"

#include <math.h>

#define FIRST_WIDTH_SECONDS 0.125

static double width_of(const struct tape_timeline *timeline)
{
    return ldexp(FIRST_WIDTH_SECONDS, (int)timeline->doublings);
}

static size_t complete_slices(const struct tape_timeline *timeline)
{
    return (size_t)fmin(timeline->seconds / width_of(timeline), TAPE_TIMELINE_SLICES - 1);
}

static void widen(struct tape_timeline *timeline)
{
    for (size_t i = 0; i < TAPE_TIMELINE_SLICES; i++) {
        timeline->bytes[i] =
            2 * i < TAPE_TIMELINE_SLICES ? timeline->bytes[2 * i] + timeline->bytes[2 * i + 1] : 0;
    }
    timeline->doublings++;
}

void tape_timeline_add(struct tape_timeline *timeline, double seconds, uint64_t bytes)
{
    double start = timeline->seconds;
    double end = start + seconds;
    while (end >= width_of(timeline) * TAPE_TIMELINE_SLICES) {
        widen(timeline);
    }
    double width = width_of(timeline);
    double left = (double)bytes;
    size_t slice = complete_slices(timeline);
    timeline->seconds = end;
    /* A slow drive's block spans many slices. */
    for (; slice < complete_slices(timeline); slice++) {
        double border = (double)(slice + 1) * width;
        double share = left * (border - start) / (end - start);
        timeline->bytes[slice] += share;
        left -= share;
        start = border;
    }
    timeline->bytes[slice] += left;
}

json_t *tape_timeline_points(const struct tape_timeline *timeline)
{
    json_t *points = json_array();
    double width = width_of(timeline);
    for (size_t i = 0; i < complete_slices(timeline); i++) {
        append(points, json_pack("[fI]", (double)(i + 1) * width,
                                 (json_int_t)llround(timeline->bytes[i] / width)));
    }
    return points;
}

json_t *tape_timeline_to_json(const struct tape_timeline *timeline)
{
    json_t *object = json_object();
    put_real(object, "seconds", timeline->seconds);
    put_count(object, "doublings", timeline->doublings);
    json_t *bytes = put(object, "bytes", json_array());
    for (size_t i = 0; i <= complete_slices(timeline); i++) {
        append(bytes, json_integer(llround(timeline->bytes[i])));
    }
    return object;
}

void tape_timeline_from_json(const json_t *object, struct tape_timeline *timeline)
{
    timeline->seconds = get_real(object, "seconds");
    timeline->doublings = (unsigned)get_count(object, "doublings");
    for (size_t i = 0; i < TAPE_TIMELINE_SLICES; i++) {
        timeline->bytes[i] = json_number_value(json_array_get(json_object_get(object, "bytes"), i));
    }
}
