#include "timing.h"

#include <errno.h>
#include <time.h>

static double seconds(uint64_t microseconds)
{
    return (double)microseconds / 1e6;
}

static double later(double a, double b)
{
    return a > b ? a : b;
}

double timing_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void timing_wait_until(double time)
{
    const time_t whole = (time_t)time;
    const struct timespec until = {whole, (long)((time - (double)whole) * 1e9)};

    while (time > timing_now() &&
           clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) {
        continue;
    }
}

static double transfer_time(const struct timing *timing, const struct fault *fault,
                            struct range range)
{
    double rate = (double)fault->rate;

    if (fault->inner_rate > 0) {
        rate +=
            ((double)fault->inner_rate - rate) * (double)range.start / (double)timing->disk_size;
    }
    return fault->rate > 0 ? (double)range_overlap(fault->range, range).length / rate : 0;
}

/* The cache drains at its rate all the time. A write is done once all of it fits. */
static double cache_accepts_at(struct fault *cache, struct range range, double now)
{
    const double rate = (double)cache->rate;

    cache->cache_empty_at = later(cache->cache_empty_at, now) + (double)range.length / rate;
    return cache->cache_empty_at - (double)cache->size / rate;
}

/* The disk stands still at the end of every period. */
static double awake_at(const struct timing *timing, const struct fault *fault, double time)
{
    const uint64_t phase = (uint64_t)((time - timing->started_at) * 1e6) % fault->period;

    return phase < fault->period - fault->time ? time : time + seconds(fault->period - phase);
}

double timing_schedule(struct timing *timing, struct strikes strikes, struct range range)
{
    const double now = timing_now();
    double turn = later(now, timing->busy_until);
    double own_delay = 0;

    for (size_t i = 0; i < strikes.count; i++) {
        struct fault *fault = strikes.faults[i];

        switch (fault->kind) {
        case FAULT_SPEED:
        case FAULT_SLOW:
            turn += transfer_time(timing, fault, range);
            own_delay += seconds(fault->time);
            break;
        case FAULT_STALL:
            if (fault->freeze) {
                turn += seconds(fault->time);
            } else {
                own_delay += seconds(fault->time);
            }
            break;
        case FAULT_PERIODIC_STALL:
            turn = awake_at(timing, fault, turn);
            break;
        case FAULT_WRITE_CACHE:
            turn = later(turn, cache_accepts_at(fault, range, now));
            break;
        default:
            break;
        }
    }
    timing->busy_until = turn;
    return turn + own_delay;
}
