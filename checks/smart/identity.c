#include "checks/smart/identity.h"

#include <string.h>
#include <strings.h>

#include "checks/smart/config.h"
#include "lib/os/drives.h"

static bool is_raid_member(const struct step *step)
{
    static const char *const controllers[] = {"raid,", "3ware,", "cciss,", "areca,", "hpt,"};
    const struct smart_config *config = step_config(step);
    for (size_t i = 0; i < COUNT_OF(controllers); i++) {
        if (strstr(config->type.text, controllers[i]) != NULL) {
            return true;
        }
    }
    return false;
}

static bool wrong_drive(const struct step *step, const char *found, const char *expected,
                        struct error *error)
{
    return error_set(error, "the drive at %s gives the serial '%s', not '%s'",
                     step_target(step)->path, found, expected);
}

static bool path_is_still_planned(const struct target *target, struct error *error)
{
    struct target now;
    return os_describe_path(target->path, &now, error) &&
           (target_same_drive(target, &now) ||
            error_set(error, "%s is no longer the device '%s'", target->path, target->id));
}

bool smart_confirm_identity(struct step *step, const struct smart_health *health,
                            struct error *error)
{
    const struct target *target = step_target(step);
    bool member = is_raid_member(step);
    if (target->serial[0] != '\0' && !member && !text_equal(target->transport, "usb")) {
        /* Some host adapters shorten or pad a serial. The WWN then settles it. */
        return strcasecmp(health->serial, target->serial) == 0 ||
               (health->wwn[0] != '\0' && text_equal(health->wwn, target->wwn)) ||
               wrong_drive(step, health->serial, target->serial, error);
    }
    if ((target->serial[0] != '\0' || target->wwn[0] != '\0') &&
        !path_is_still_planned(target, error)) {
        return false;
    }
    const struct smart_config *config = step_config(step);
    struct phrase key =
        phrase_printf("smart.serial%s%s", member ? "." : "", member ? config->type.text : "");
    const json_t *first = step_recall(step, key.text);
    json_t *serial = json_text(health->serial);
    if (first == NULL) {
        return step_remember(step, key.text, serial) ||
               error_set(error, "the journal cannot be written");
    }
    bool same = json_equal(first, serial);
    json_decref(serial);
    return same || wrong_drive(step, health->serial, text_of(first), error);
}

const char *smart_part(const struct step *step, const struct smart_health *health)
{
    return is_raid_member(step) && health->serial[0] != '\0' ? health->serial
                                                             : step_target(step)->id;
}
