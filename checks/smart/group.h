/* The drives that one step examines. */
#ifndef CHECKS_SMART_GROUP_H
#define CHECKS_SMART_GROUP_H

#include "checks/smart/config.h"
#include "checks/smart/self_test.h"

struct smart_subject {
    struct smart_drive drive;
    struct smart_health health;
    bool tested; /* `test` has begun */
    struct self_test test;
    enum outcome outcome;
    struct error error;
};

/* The target itself, or the members of a RAID volume. */
struct smart_group {
    struct step *step;
    const struct smart_config *config;
    struct smart_subject *subjects;
    size_t count;
};

bool smart_group_open(struct step *step, struct smart_group *group, struct error *error);
/* Frees it, and gives the outcome of the step, with the reason of every drive that has one. */
enum outcome smart_group_close(struct smart_group *group, struct error *error);

#endif
