/* Counts each error once, holds the counts against the limits, and reports. Reads no system. */
#ifndef CHECKS_MCE_JUDGE_H
#define CHECKS_MCE_JUDGE_H

#include "checks/check.h"
#include "checks/mce/event.h"

extern const struct finding_table mce_findings;

enum period {
    BEFORE_THE_RUN, /* errors only warn, once for each part, when the judge finishes */
    DURING_THE_RUN,
};

struct mce_judge;

/* The step's config is a struct mce_config. */
struct mce_judge *mce_judge_create(struct step *step, enum period period) NEVER_NULL;
void mce_judge_event(struct mce_judge *judge, const struct event *event);
/* Reports the errors that no other layer can still add to. `now` is on the events' clock. */
void mce_judge_advance(struct mce_judge *judge, double now);
/* Reports the rest and frees the judge. False if it cannot tell whether a limit was kept. */
bool mce_judge_finish(struct mce_judge *judge, struct error *error);

#endif
