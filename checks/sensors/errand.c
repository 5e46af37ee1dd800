#include "checks/sensors/errand.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    ERRAND_OUT,
    ERRAND_DONE,
    ERRAND_ABANDONED,
};

static void destroy(struct errand *errand)
{
    free(errand->readings.items);
    free(errand);
}

static void *run(void *argument)
{
    struct errand *errand = argument;
    errand->ok = sensor_source_read(&errand->source, &errand->readings, &errand->error);
    if (atomic_exchange(&errand->state, ERRAND_DONE) == ERRAND_ABANDONED) {
        destroy(errand);
    }
    return NULL;
}

struct errand *errand_start(const struct source *source)
{
    struct errand *errand = must_alloc(1, sizeof *errand);
    atomic_init(&errand->state, ERRAND_OUT);
    errand->source = *source;
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, errand) != 0) {
        destroy(errand);
        return NULL;
    }
    pthread_detach(thread);
    return errand;
}

bool errand_is_done(struct errand *errand)
{
    return atomic_load(&errand->state) == ERRAND_DONE;
}

void errand_release(struct errand *errand)
{
    if (errand != NULL && atomic_exchange(&errand->state, ERRAND_ABANDONED) == ERRAND_DONE) {
        destroy(errand);
    }
}
