#include "checks/filesystem/mount.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "lib/files.h"

#define PLANNED_MOUNT "planned_mount"

/* Device numbers change from boot to boot, so they serve only to find where it begins. */
static char *mount_point_of(const char *path)
{
    char *point = must_copy(path);
    for (;;) {
        char *parent = path_parent(point);
        struct stat inner, outer;
        if (text_equal(parent, point) || stat(point, &inner) != 0 || stat(parent, &outer) != 0 ||
            inner.st_dev != outer.st_dev) {
            free(parent);
            return point;
        }
        free(point);
        point = parent;
    }
}

bool mount_is_as_planned(struct step *step, const struct filesystem_facts *facts,
                         struct error *error)
{
    const char *path = step_target(step)->path;
    char *point = mount_point_of(path);
    char *now = text_printf("%s at %s", facts->type, point);
    const json_t *planned = step_recall(step, PLANNED_MOUNT);
    bool ok =
        planned == NULL
            ? step_remember(step, PLANNED_MOUNT, json_text(now)) ||
                  error_set(error, "the journal cannot be written")
            : text_equal(text_of(planned), now) ||
                  error_set(error, "%s was on the %s when the run began, and is now on the %s",
                            path, text_of(planned), now);
    free(now);
    free(point);
    return ok;
}
