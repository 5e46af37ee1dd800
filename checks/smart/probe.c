#include "checks/smart/examination.h"
#include "checks/smart/group.h"

static enum outcome glance(struct smart_subject *subject, enum self_test_kind kind)
{
    struct smart_health *health = &subject->health;
    enum outcome outcome = smart_drive_glance(&subject->drive, health, &subject->error);
    if (outcome != OUTCOME_DONE || health->access == SMART_ASLEEP) {
        return outcome;
    }
    if (health->access != SMART_READABLE) {
        return step_ends(OUTCOME_INCOMPLETE, &subject->error, "%s", health->problem);
    }
    /* The step still runs, to judge health. Only ATA tells this much at a glance. */
    bool lacking = health->protocol == SMART_PROTOCOL_ATA ? !health->self_tests.offered[kind]
                                                          : kind == SELF_TEST_CONVEYANCE;
    if (lacking && kind != SELF_TEST_NONE) {
        step_not_tested(subject->drive.step,
                        phrase_printf("%s self-test", self_test_names[kind]).text,
                        "the drive does not offer it");
    }
    return OUTCOME_DONE;
}

enum outcome smart_probe(struct step *step, struct error *error)
{
    struct smart_group group;
    if (!smart_group_open(step, &group, error)) {
        return OUTCOME_INCOMPLETE;
    }
    for (size_t i = 0; i < group.count; i++) {
        group.subjects[i].outcome = glance(&group.subjects[i], group.config->test);
    }
    return smart_group_close(&group, error);
}
