#include "checks/disk/results.h"

double result_measurement(const json_t *result, const char *name)
{
    return get_real(json_object_get(result, "measurements"), name);
}

const char *result_drive(const json_t *result, const char *key)
{
    return get_text(json_object_get(result, "drive"), key);
}

bool result_is_comparable(const json_t *result)
{
    return verdict_from_name(get_text(result, "verdict")) == VERDICT_PASS &&
           json_object_get(json_object_get(result, "measurements"), "in_use") == NULL;
}

json_t *results_by_controller(const json_t *results)
{
    json_t *groups = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        const char *controller = result_drive(result, "controller");
        if (!get_bool(result, "current") || get_count(result, "attempts") == 0 ||
            controller[0] == '\0') {
            continue;
        }
        json_t *group = json_object_get(groups, controller);
        append(group != NULL ? group : put(groups, controller, json_array()), json_incref(result));
    }
    return groups;
}
