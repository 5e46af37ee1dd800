/* The live event log of the BMC. A thread asks, since a BMC can take minutes to answer. */
#ifndef CHECKS_MCE_SEL_SOURCE_H
#define CHECKS_MCE_SEL_SOURCE_H

#include <pthread.h>
#include <stdatomic.h>

#include "checks/mce/event.h"
#include "checks/step.h"

/* Start from {.step = ...}. */
struct sel_source {
    struct step *step;
    bool present;
    struct phrase mark; /* the last record that was passed on; "" before the first listing */

    pthread_t thread;
    bool asking;
    atomic_bool answered;
    double next_question;
    /* The thread's own while it is `asking`. */
    struct buffer info, listing;
    bool is_new, failed;
    struct error error;
};

/* Finds the log's end, or lists it as not tested. `briefly` leaves the sensors' names out. */
void sel_source_open(struct sel_source *source, bool briefly);
/* Passes on the records up to `mark`, which is "" for all, and goes on from there. */
void sel_source_take_past(struct sel_source *source, const char *mark, struct event_sink sink);
void sel_source_note_late_start(const struct sel_source *source);
/* Never blocks. */
void sel_source_look(struct sel_source *source, struct event_sink sink);
/* Waits for the records up to this moment. */
void sel_source_last_look(struct sel_source *source, struct event_sink sink);
void sel_source_close(struct sel_source *source);

#endif
