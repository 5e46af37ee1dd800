#include "checks/tape/speed.h"

#include "checks/tape/findings.h"
#include "checks/tape/lto.h"
#include "lib/units.h"

/* A healthy drive may be below its generation's floor with blocks smaller than this. */
#define STREAMING_BLOCK_BYTES (64 * KIB)
/* And it may spend this long on starting and stopping the tape. */
#define START_STOP_SECONDS 5.0

static const struct wording {
    const char *name, *verb, *aspect;
} wordings[] = {
    [TAPE_WRITING] = {"write", "wrote", "tape write speed"},
    [TAPE_READING] = {"read", "read", "tape read speed"},
};

struct rate_floor {
    double rate;                             /* 0 if there is none */
    const struct lto_generation *generation; /* NULL if the profile gave the rate */
};

static struct rate_floor floor_of(const struct tape_config *config, uint8_t density,
                                  enum tape_direction direction)
{
    double given = direction == TAPE_WRITING ? config->min_write_rate : config->min_read_rate;
    const struct lto_generation *generation = given > 0 ? NULL : lto_generation_of(density);
    return (struct rate_floor){generation != NULL ? generation->floor_rate : given, generation};
}

const struct tape_sample *tape_best_sample(const struct tape_samples *samples,
                                           enum tape_direction direction)
{
    const struct tape_sample *best = NULL;
    for (size_t i = 0; i < samples->count; i++) {
        const struct tape_sample *sample = &samples->items[i];
        if (sample->end == TAPE_SAMPLE_VERIFIED &&
            (best == NULL ||
             tape_rate(sample->moved[direction]) > tape_rate(best->moved[direction]))) {
            best = sample;
        }
    }
    return best;
}

void tape_list_missing_floors(struct step *step, uint8_t density)
{
    for (enum tape_direction direction = 0; direction < TAPE_DIRECTIONS; direction++) {
        if (floor_of(step_config(step), density, direction).rate <= 0) {
            step_not_tested(step, wordings[direction].aspect,
                            "no usual rate is known for density 0x%02x; set min_%s_rate", density,
                            wordings[direction].name);
        }
    }
}

/* Why a rate below the floor may not be the hardware's fault; NULL if it is. */
static const char *doubt_about(const struct tape_samples *samples, struct tape_transfer best,
                               struct rate_floor least)
{
    double excess_seconds = best.seconds - (double)best.bytes / least.rate;
    if (excess_seconds <= best.own_seconds) {
        return "this machine was too busy to keep up with the drive";
    }
    if (least.generation == NULL) {
        return NULL;
    }
    if (excess_seconds <= best.own_seconds + START_STOP_SECONDS) {
        return "the sample was too short to tell a slow drive from the time that it takes to start";
    }
    for (size_t i = 0; i < samples->count; i++) {
        if (samples->items[i].end == TAPE_SAMPLE_VERIFIED &&
            samples->items[i].block_bytes >= STREAMING_BLOCK_BYTES) {
            return NULL;
        }
    }
    return "healthy drives are slow too with blocks under 64 KiB, and no larger one was tested";
}

static void report_too_slow(struct step *step, const struct tape_sample *best,
                            enum tape_direction direction, struct rate_floor least,
                            const char *when)
{
    double rate = tape_rate(best->moved[direction]);
    json_t *details = json_object();
    put_text(details, "direction", wordings[direction].name);
    put_count(details, "block_size_bytes", best->block_bytes);
    put_real(details, "rate_bytes_per_second", rate);
    put_real(details, "floor_bytes_per_second", least.rate);
    struct phrase source = least.generation == NULL
                               ? phrase_printf("set by min_%s_rate", wordings[direction].name)
                               : phrase_printf("and %s usually runs at %s", least.generation->name,
                                               format_rate(least.generation->usual_rate).text);
    step_finding(step, tape_finding(TAPE_FINDING_TOO_SLOW, details),
                 "the drive %s only %s %s (%s blocks); the floor is %s, %s",
                 wordings[direction].verb, format_rate(rate).text, when,
                 format_size(best->block_bytes).text, format_rate(least.rate).text, source.text);
}

enum tape_speed tape_judge_speed(struct step *step, uint8_t density,
                                 const struct tape_samples *samples, const char *when)
{
    enum tape_speed speed = TAPE_SPEED_NOT_FAULTED;
    for (enum tape_direction direction = 0; direction < TAPE_DIRECTIONS; direction++) {
        struct rate_floor least = floor_of(step_config(step), density, direction);
        const struct tape_sample *best = tape_best_sample(samples, direction);
        double rate = tape_rate(best->moved[direction]);
        if (rate >= least.rate) {
            continue;
        }
        const char *doubt = doubt_about(samples, best->moved[direction], least);
        if (doubt == NULL) {
            report_too_slow(step, best, direction, least, when);
            speed = TAPE_SPEED_TOO_SLOW;
            continue;
        }
        step_not_tested(step, wordings[direction].aspect, "%s %s is below the floor of %s, but %s",
                        format_rate(rate).text, when, format_rate(least.rate).text, doubt);
        if (least.generation == NULL) {
            speed = MAX_OF(speed, TAPE_SPEED_UNPROVEN);
        }
    }
    return speed;
}
