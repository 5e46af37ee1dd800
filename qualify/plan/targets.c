/* Turns the names on the command line into targets, and consent into a mark on one of them. */
#include <stdlib.h>

#include "qualify/plan/planner.h"
#include "qualify/worker/batch.h"
#include "qualify/worker/tasks.h"

enum role {
    ROLE_EXCEPT,
    ROLE_DISK,
    ROLE_TAPE,
    ROLE_DESTROY
};

static const char *const role_flags[] = {"--except", "--disk", "--tape", "--destroy"};

struct naming {
    enum role role;
    const char *name;
    const json_t *described; /* as a path: a target, an error's text, or null if there is none */
};

static size_t count_kind(const struct target_list *list, enum target_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        count += list->items[i].kind == kind;
    }
    return count;
}

/* The listed drive knows its other paths, and whether its serial is unique. */
static void take_listed(const struct target_list *drives, struct target *target)
{
    for (size_t i = 0; i < drives->count; i++) {
        const struct target *drive = &drives->items[i];
        if (text_equal(drive->path, target->path) ||
            (!drive->ambiguous && target_same_drive(drive, target))) {
            *target = *drive;
            return;
        }
    }
}

static bool find_by_path(const struct planner *planner, const struct naming *naming,
                         struct target *found, struct error *error)
{
    if (json_is_string(naming->described)) {
        return error_set(error, "%s", text_of(naming->described));
    }
    target_from_json(naming->described, found);
    take_listed(&planner->drives, found);
    if (naming->role != ROLE_DESTROY) {
        return true;
    }
    if (found->ambiguous && text_equal(found->id, found->path)) {
        return error_set(error, "its identity is ambiguous: another drive gives the same. Attach "
                                "one of them at a time");
    }
    if (found->serial[0] != '\0' || found->wwn[0] != '\0') {
        return error_set(error,
                         "device names move, so consent needs the serial or WWN. Check it on "
                         "the drive's label; at this moment it is %s",
                         found->id);
    }
    for (size_t i = 0; i < planner->request->own_files.count; i++) {
        if (text_equal(planner->request->own_files.names[i], found->path)) {
            return error_set(error, "this run needs that file: it is a key, a profile or a list");
        }
    }
    return true;
}

/* Leaves `found` a TARGET_HOST when nothing has that name. */
static bool find(const struct planner *planner, const struct naming *naming, struct target *found,
                 struct error *error)
{
    *found = (struct target){0};
    for (size_t i = 0; i < planner->drives.count; i++) {
        const struct target *drive = &planner->drives.items[i];
        if (!target_has_identity(drive, naming->name)) {
            continue;
        }
        if (found->kind != TARGET_HOST) {
            return error_set(error,
                             "it is ambiguous: %s and %s both give it. Name a WWN, or attach "
                             "one of them at a time",
                             found->path, drive->path);
        }
        *found = *drive;
    }
    bool is_path = json_is_object(naming->described) || json_is_string(naming->described);
    return found->kind != TARGET_HOST || !is_path || find_by_path(planner, naming, found, error);
}

static bool is_excepted(const struct planner *planner, const struct target *target)
{
    for (size_t i = 0; i < planner->excepted.count; i++) {
        if (text_equal(planner->excepted.items[i].path, target->path)) {
            return true;
        }
    }
    return false;
}

static struct target *select_target(struct planner *planner, const struct target *target)
{
    for (size_t i = 1; i < planner->targets.count; i++) {
        struct target *chosen = &planner->targets.items[i];
        if (chosen->kind == target->kind && text_equal(chosen->path, target->path)) {
            return chosen;
        }
    }
    return target_list_add(&planner->targets, target);
}

/* A tape drive that has dropped off the bus makes the run INCOMPLETE; it need not stop it. */
static bool may_be_missing_tape(const struct planner *planner, const struct naming *naming)
{
    if (naming->role == ROLE_DISK || naming->role == ROLE_EXCEPT ||
        count_kind(&planner->drives, TARGET_TAPE) > 0 ||
        !profile_takes(&planner->request->profile, TARGET_TAPE, true)) {
        return false;
    }
    const json_t *missing = json_array_get(json_object_get(planner->plan, "not_tested"), 0);
    return missing == NULL || naming->role == ROLE_TAPE || planner->request->tapes.count > 0;
}

static bool take_name(struct planner *planner, const struct naming *naming, struct error *error)
{
    struct target found;
    if (!find(planner, naming, &found, error)) {
        return false;
    }
    if (found.kind == TARGET_HOST && may_be_missing_tape(planner, naming)) {
        plan_add_gap(planner->plan, naming->name, "no such drive is attached");
        return true;
    }
    if (found.kind == TARGET_HOST) {
        const char *listing = planner->listing.message;
        return error_set(error, "no drive has that serial, WWN or path; %s",
                         listing[0] != '\0' ? listing : "`qualify list` shows them");
    }
    if (naming->role == ROLE_EXCEPT) {
        if (!is_excepted(planner, &found)) {
            target_list_add(&planner->excepted, &found);
        }
        return found.kind == TARGET_DISK || error_set(error, "it is not a disk");
    }
    if (is_excepted(planner, &found)) {
        return error_set(error, "--except names the same disk");
    }
    if (naming->role != ROLE_DESTROY &&
        (found.kind == TARGET_TAPE) != (naming->role == ROLE_TAPE)) {
        return error_set(error, "it is a %s; use --%s", target_kind_name(found.kind),
                         target_kind_name(found.kind));
    }
    struct target *target = select_target(planner, &found);
    if (naming->role == ROLE_DESTROY) {
        target->consent = true;
        target->consent_to_existing_data = planner->request->destroy_existing_data;
    }
    return true;
}

static bool take_drives(struct planner *planner, struct error *error)
{
    const struct request *request = planner->request;
    const struct name_list *const lists[] = {&request->excepted, &request->disks, &request->tapes,
                                             &request->destroy};
    struct name_list names = {0};
    for (size_t role = 0; role < COUNT_OF(lists); role++) {
        for (size_t i = 0; i < lists[role]->count; i++) {
            name_list_add(&names, lists[role]->names[i]);
        }
    }
    json_t *result = batch_run_one(task_discover(&names), request->hang_seconds);
    name_list_free(&names);
    target_list_from_json(json_object_get(result, "drives"), &planner->drives);
    if (result_outcome(result) != OUTCOME_DONE) {
        error_format(&planner->listing, 0, "the drives cannot be listed: %s",
                     get_text(result, "reason"));
    }
    bool ok = true;
    size_t next = 0;
    for (size_t role = 0; ok && role < COUNT_OF(lists); role++) {
        for (size_t i = 0; ok && i < lists[role]->count; i++) {
            struct naming naming = {(enum role)role, lists[role]->names[i],
                                    json_array_get(json_object_get(result, "described"), next++)};
            ok = take_name(planner, &naming, error) ||
                 error_wrap(error, "%s %.200s", role_flags[role], naming.name);
        }
    }
    json_decref(result);
    return ok;
}

static bool take_directory(struct planner *planner, const char *path, struct error *error)
{
    json_t *result = batch_run_one(task_describe_directory(path), planner->request->hang_seconds);
    bool ok = result_outcome(result) == OUTCOME_DONE ||
              error_set(error, "--dir: %s", get_text(result, "reason"));
    if (ok) {
        struct target directory;
        target_from_json(json_object_get(result, "target"), &directory);
        select_target(planner, &directory);
    }
    json_decref(result);
    return ok;
}

static bool take_defaults(struct planner *planner, struct error *error)
{
    const struct profile *profile = &planner->request->profile;
    bool all_disks = count_kind(&planner->targets, TARGET_DISK) == 0 &&
                     profile_takes(profile, TARGET_DISK, false);
    /* Their probes refuse, and say how to consent. */
    bool all_tapes = count_kind(&planner->targets, TARGET_TAPE) == 0 &&
                     profile_takes(profile, TARGET_TAPE, true);
    if (all_disks && planner->listing.message[0] != '\0' && planner->drives.count > 0) {
        return error_set(error, "%s; name the disks by path", planner->listing.message);
    }
    for (size_t i = 0; i < planner->drives.count; i++) {
        const struct target *drive = &planner->drives.items[i];
        if ((drive->kind == TARGET_DISK ? all_disks : all_tapes) && !is_excepted(planner, drive)) {
            select_target(planner, drive);
        }
    }
    if (planner->request->directories.count > 0 ||
        !profile_takes(profile, TARGET_DIRECTORY, false)) {
        return true;
    }
    char *path = request_nearest_folder(planner->request);
    bool ok = take_directory(planner, path, error);
    free(path);
    return ok;
}

bool planner_choose_targets(struct planner *planner, struct error *error)
{
    target_list_add(&planner->targets, &(struct target){.kind = TARGET_HOST, .id = "host"});
    bool ok = take_drives(planner, error);
    for (size_t i = 0; ok && i < planner->request->directories.count; i++) {
        ok = take_directory(planner, planner->request->directories.names[i], error);
    }
    planner->named = planner->targets.count;
    ok = ok && take_defaults(planner, error);
    put(planner->plan, "targets", target_list_to_json(&planner->targets));
    put(planner->plan, "drives", target_list_to_json(&planner->drives));
    return ok;
}
