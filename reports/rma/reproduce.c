/* A profile of just the steps that tested the part, and commands that need no `qualify`. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "reports/components.h"
#include "reports/rma/claim.h"

#define MOST_SECTORS_READ 2048U

static void add_shell_word(struct buffer *command, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,";
    if (word[0] != '\0' && word[strspn(word, plain)] == '\0') {
        buffer_printf(command, " %s", word);
        return;
    }
    buffer_printf(command, " '");
    for (; *word != '\0'; word++) {
        buffer_add(command, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    }
    buffer_printf(command, "'");
}

static json_t *step_of(const json_t *job, const json_t *part)
{
    json_t *step = json_object();
    put_text(step, "check", get_text(job, "check"));
    json_object_update(step, json_object_get(job, "options"));
    /* These name other drives, and the owner's paths. */
    json_object_del(step, "drives");
    json_object_del(step, "limits");
    if (json_object_get(part, "device_type") != NULL && json_object_get(step, "type") != NULL) {
        put_text(step, "type", get_text(part, "device_type"));
    }
    if (get_bool(job, "one_at_a_time")) {
        put_bool(step, "one_at_a_time", true);
    }
    if (get_count(job, "stage") == 0) {
        put_bool(step, "optional", true);
    }
    return step;
}

static json_t *stage_of(const json_t *planned)
{
    json_t *stage = json_object();
    put_text(stage, "name", get_text(planned, "name"));
    if (get_real(planned, "duration") > 0) {
        put_format(stage, "duration", "%.3fs", get_real(planned, "duration"));
    }
    put(stage, "steps", json_array());
    return stage;
}

/* Where no step tested the part, as when the kernel blamed a bystander, it takes every step. */
static json_t *profile_of(const json_t *claim, const struct claim_request *request, bool every_step)
{
    json_t *profile = json_pack("{sss[]s[]}", "name", "reproduce", "watch", "stages");
    json_t *stages = json_object_get(profile, "stages");
    const json_t *last = NULL;
    size_t i = 0;
    json_t *job = NULL;
    json_array_foreach (json_object_get(request->plan, "jobs"), i, job) {
        uint64_t number = get_count(job, "stage");
        bool same_stage = last != NULL && get_count(last, "stage") == number;
        if ((same_stage && get_count(last, "step") == get_count(job, "step")) ||
            (number > 0 && !every_step && !claim_covers_step(claim, request, job))) {
            continue;
        }
        if (number > 0 && !same_stage) {
            append(stages,
                   stage_of(json_array_get(json_object_get(request->plan, "stages"), number - 1)));
        }
        const json_t *stage = json_array_get(stages, json_array_size(stages) - 1);
        append(json_object_get(number > 0 ? stage : profile, number > 0 ? "steps" : "watch"),
               step_of(job, json_object_get(claim, "part")));
        last = job;
    }
    return profile;
}

static void add_command(json_t *commands, const char *start, const char *flag, const char *value,
                        const char *end)
{
    struct buffer command = {0};
    buffer_printf(&command, "%s", start);
    if (value[0] != '\0') {
        buffer_printf(&command, " %s", flag);
        add_shell_word(&command, value);
    }
    buffer_printf(&command, "%s", end);
    append(commands, json_text(buffer_text(&command)));
    buffer_free(&command);
}

static void add_stock_commands(json_t *commands, const json_t *claim)
{
    const json_t *part = json_object_get(claim, "part");
    const json_t *findings = json_object_get(claim, "findings");
    const char *type = get_text(part, "device_type");
    if (find_by_text(findings, "code", "smart.self_test_failed") != NULL) {
        add_command(commands, "smartctl -t long", "-d", type, " DEVICE  # and wait for it to end");
    }
    if (json_object_get(json_object_get(claim, "evidence"), "smartctl-before.txt") != NULL) {
        add_command(commands, "smartctl -x", "-d", type, " DEVICE");
    }
    if (text_equal(get_text(part, "kind"), "controller")) {
        add_command(commands, "lspci -vv", "-s", get_text(part, "id"), "");
    }
    const json_t *failed = find_by_text(findings, "code", "disk.io_error");
    if (get_count(failed, "sectors") > 0 && strstr(get_text(failed, "message"), "read") != NULL) {
        char *read = text_printf("dd if=DEVICE of=/dev/null iflag=direct bs=%" PRIu64
                                 " skip=%" PRIu64 " count=%" PRIu64,
                                 get_count(failed, "sector_bytes"), get_hex(failed, "lba"),
                                 MIN_OF(get_count(failed, "sectors"), MOST_SECTORS_READ));
        append(commands, json_text(read));
        free(read);
    }
}

/* A path names another drive on the reader's machine, so it is never given for one. */
static const char *name_for_command(const json_t *part)
{
    bool has_identity = json_object_get(part, "device_type") == NULL &&
                        json_object_get(part, "path") != NULL &&
                        !text_equal(get_text(part, "id"), get_text(part, "path"));
    return has_identity ? get_text(part, "id") : "DEVICE";
}

/* Gives whether the command overwrites. It does so only where the run did. */
static bool add_targets(struct buffer *command, const json_t *claim,
                        const struct claim_request *request)
{
    const json_t *part = json_object_get(claim, "part");
    bool disk = text_equal(get_text(part, "kind"), "disk");
    bool tape = text_equal(get_text(part, "kind"), "tape");
    bool folder = false;
    bool writes = false;
    size_t i = 0;
    json_t *job = NULL;
    json_array_foreach (json_object_get(request->plan, "jobs"), i, job) {
        if (claim_covers_step(claim, request, job)) {
            const char *kind = get_text(find_by_text(json_object_get(request->plan, "targets"),
                                                     "id", get_text(job, "target")),
                                        "kind");
            disk |= text_equal(kind, "disk");
            tape |= text_equal(kind, "tape");
            folder |= text_equal(kind, "directory");
            writes |= get_bool(job, "writes") && !text_equal(kind, "directory");
        }
    }
    if (disk || tape) {
        buffer_printf(command, " --%s", writes ? "destroy" : disk ? "disk" : "tape");
        add_shell_word(command, name_for_command(part));
    }
    buffer_printf(command, "%s", folder ? " --dir FOLDER" : "");
    return writes;
}

void claim_add_reproduction(json_t *claim, const struct claim_request *request)
{
    json_t *profile = profile_of(claim, request, false);
    if (json_array_size(json_object_get(profile, "stages")) == 0) {
        json_decref(profile);
        profile = profile_of(claim, request, true);
    }
    json_t *reproduce = put(claim, "reproduce", json_object());
    struct buffer command = {0};
    buffer_printf(&command, "qualify run reproduce.yaml");
    put_bool(reproduce, "destroys_data", add_targets(&command, claim, request));
    put_text(reproduce, "command", buffer_text(&command));
    add_stock_commands(put(reproduce, "stock_commands", json_array()), claim);
    put(reproduce, "profile", profile);
    buffer_free(&command);
}
