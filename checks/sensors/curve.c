#include "checks/sensors/curve.h"

#include <math.h>

void curve_start(struct curve *curve, bool keeps_lowest)
{
    *curve = (struct curve){.seconds_per_point = 1, .keeps_lowest = keeps_lowest};
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        curve->values[i] = NAN;
    }
}

/* Both functions pass over a NAN. */
static double worse(const struct curve *curve, double a, double b)
{
    return curve->keeps_lowest ? fmin(a, b) : fmax(a, b);
}

void curve_add(struct curve *curve, double seconds, double value)
{
    while (seconds >= curve->seconds_per_point * CURVE_POINTS) {
        for (size_t i = 0; i < CURVE_POINTS; i++) {
            curve->values[i] = 2 * i < CURVE_POINTS
                                   ? worse(curve, curve->values[2 * i], curve->values[2 * i + 1])
                                   : NAN;
        }
        curve->seconds_per_point *= 2;
    }
    double *point = &curve->values[(size_t)(seconds / curve->seconds_per_point)];
    *point = worse(curve, *point, value);
}

json_t *curve_points(const struct curve *curve)
{
    json_t *points = json_array();
    for (size_t i = 0; i < CURVE_POINTS; i++) {
        if (!isnan(curve->values[i])) {
            append(points, json_pack("[II]", (json_int_t)((double)i * curve->seconds_per_point),
                                     (json_int_t)llround(curve->values[i])));
        }
    }
    return points;
}
