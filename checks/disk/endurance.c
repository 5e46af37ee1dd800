#include "checks/disk/endurance.h"

#include <math.h>

/* A laptop drive with no cache and no queue. */
#define SLOWEST_SEEK_SECONDS 0.025
#define SLOWEST_MEDIUM_RATE 50e6
#define COLLAPSE_FACTOR 4.0
/* Short at first, to see a small cache; later long enough to span a burst between cleanings. */
#define SHORTEST_WINDOW 0.1
#define WINDOW_GROWTH 0.125
/* One stall, however long, is one window. */
#define FEWEST_WINDOWS 3U

void endurance_open(struct endurance *endurance, uint64_t block, double patience)
{
    *endurance = (struct endurance){
        .floor = (double)block / (SLOWEST_SEEK_SECONDS + (double)block / SLOWEST_MEDIUM_RATE),
        .patience = patience,
        .point_count = 1,
        .point_seconds = SHORTEST_WINDOW,
    };
}

static void add_to_curve(struct endurance *endurance, uint64_t bytes, double seconds)
{
    struct pace *points = endurance->points;
    if (points[endurance->point_count - 1].seconds >= endurance->point_seconds) {
        if (endurance->point_count == ENDURANCE_POINTS) {
            endurance->point_count /= 2;
            endurance->point_seconds *= 2;
            for (size_t i = 0; i < endurance->point_count; i++) {
                points[i] = points[2 * i];
                pace_add(&points[i], points[2 * i + 1].bytes, points[2 * i + 1].seconds);
            }
        }
        points[endurance->point_count++] = (struct pace){0};
    }
    pace_add(&points[endurance->point_count - 1], bytes, seconds);
}

static void close_window(struct endurance *endurance)
{
    double rate = pace_rate(endurance->window);
    endurance->best_rate = fmax(endurance->best_rate, rate);
    if (rate < endurance->floor) {
        pace_add(&endurance->slow, endurance->window.bytes, endurance->window.seconds);
        endurance->slow_windows++;
    } else {
        endurance->slow = (struct pace){0};
        endurance->slow_windows = 0;
    }
    endurance->window = (struct pace){0};
}

enum endurance_state endurance_add(struct endurance *endurance, uint64_t bytes, double seconds)
{
    add_to_curve(endurance, bytes, seconds);
    pace_add(&endurance->total, bytes, seconds);
    pace_add(&endurance->window, bytes, seconds);
    double length = fmin(endurance->total.seconds * WINDOW_GROWTH, endurance->patience / 2);
    if (endurance->window.seconds >= fmax(SHORTEST_WINDOW, length)) {
        close_window(endurance);
    }
    if (endurance->slow_windows < FEWEST_WINDOWS || endurance->slow.seconds < endurance->patience) {
        return ENDURANCE_SOUND;
    }
    bool fell = endurance->best_rate >= endurance->floor &&
                pace_rate(endurance->slow) * COLLAPSE_FACTOR <= endurance->best_rate;
    return fell ? ENDURANCE_COLLAPSED : ENDURANCE_ALWAYS_SLOW;
}

void endurance_measure_curve(const struct endurance *endurance, struct step *step)
{
    if (endurance->total.bytes == 0) {
        return;
    }
    json_t *points = json_array();
    double seconds = 0;
    for (size_t i = 0; i < endurance->point_count; i++) {
        seconds += endurance->points[i].seconds;
        double rate = pace_rate(endurance->points[i]);
        if (isfinite(rate)) {
            append(points,
                   json_pack("[fI]", round(seconds * 100) / 100, (json_int_t)llround(rate)));
        }
    }
    step_series(step,
                &(struct series){"sustained_write_rate", "time spent writing", "seconds", "rate",
                                 "bytes_per_second"},
                points);
}
