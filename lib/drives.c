#include "lib/drives.h"

#include <string.h>
#include <strings.h>

#include "lib/os/drives.h"

/* Docks and counterfeits repeat identities, and a SATA or USB drive has but one port. */
static bool may_have_two_paths(const struct target *drive)
{
    return drive->wwn[0] != '\0' && !text_equal(drive->transport, "usb") &&
           !text_equal(drive->transport, "ata");
}

static bool is_other_path(const struct target *a, const struct target *b)
{
    return may_have_two_paths(a) && may_have_two_paths(b) && target_same_drive(a, b) &&
           a->size_bytes == b->size_bytes && text_equal(a->model, b->model);
}

static void mark_if_ambiguous(const struct target_list *drives, struct target *drive)
{
    bool shares_serial = false;
    bool shares_wwn = false;
    for (const struct target *other = drives->items; other < drives->items + drives->count;
         other++) {
        if (other != drive) {
            shares_serial |=
                drive->serial[0] != '\0' && strcasecmp(drive->serial, other->serial) == 0;
            shares_wwn |= drive->wwn[0] != '\0' && text_equal(drive->wwn, other->wwn);
        }
    }
    if (shares_serial || (shares_wwn && drive->serial[0] == '\0')) {
        drive->ambiguous = true;
        TEXT_COPY(drive->id, drive->wwn[0] != '\0' && !shares_wwn ? drive->wwn : drive->path);
    }
}

void drives_merge(struct target_list *drives)
{
    size_t kept = 0;
    for (size_t i = 0; i < drives->count; i++) {
        size_t first = 0;
        while (first < kept && !is_other_path(&drives->items[first], &drives->items[i])) {
            first++;
        }
        if (first == kept) {
            drives->items[kept++] = drives->items[i];
            continue;
        }
        char *paths = drives->items[first].other_paths;
        size_t used = strlen(paths);
        text_format(paths + used, sizeof drives->items[first].other_paths - used, "%s%s",
                    used > 0 ? " " : "", drives->items[i].path);
    }
    drives->count = kept;
    for (size_t i = 0; i < drives->count; i++) {
        mark_if_ambiguous(drives, &drives->items[i]);
    }
}

bool drives_list(struct target_list *drives, struct error *error)
{
    bool ok = os_list_drives(drives, error);
    drives_merge(drives);
    return ok;
}
