#include "checks/memory/pause.h"

void pauses_open(struct pauses *pauses, struct pause_schedule schedule)
{
    *pauses = (struct pauses){.schedule = schedule};
    pthread_mutex_init(&pauses->lock, NULL);
    pthread_cond_init(&pauses->ended, NULL);
}

void pauses_close(struct pauses *pauses)
{
    pthread_cond_destroy(&pauses->ended);
    pthread_mutex_destroy(&pauses->lock);
}

void pauses_conduct(struct pauses *pauses, const struct step *step, double now)
{
    const struct pause_schedule *schedule = &pauses->schedule;
    double lasted = now - pauses->last_change;
    if (!atomic_load(&pauses->is_on)) {
        if (schedule->every > 0 && lasted >= schedule->every && !step_stopping(step) &&
            step_time_left(step) > schedule->seconds) {
            pauses->last_change = now;
            atomic_store(&pauses->is_on, true);
        }
    } else if (lasted >= schedule->seconds || step_stopping(step)) {
        pauses->last_change = now;
        pauses->seconds += lasted;
        pauses->count++;
        pthread_mutex_lock(&pauses->lock);
        atomic_store(&pauses->is_on, false);
        pthread_mutex_unlock(&pauses->lock);
        pthread_cond_broadcast(&pauses->ended);
    }
}

void pauses_obey(struct pauses *pauses)
{
    if (atomic_load(&pauses->is_on)) {
        pthread_mutex_lock(&pauses->lock);
        while (atomic_load(&pauses->is_on)) {
            pthread_cond_wait(&pauses->ended, &pauses->lock);
        }
        pthread_mutex_unlock(&pauses->lock);
    }
}
