#include <stdlib.h>
#include <unistd.h>

#include "lib/layout.h"
#include "qualify/command.h"
#include "qualify/key.h"
#include "qualify/run/spill.h"
#include "qualify/state.h"
#include "reports/folder.h"

static void print_result(const char *folder, const json_t *report, const struct secret_key *key,
                         bool json)
{
    struct phrase id = public_key_id(&key->public_key);
    if (json) {
        json_t *result = json_object();
        put_text(result, "folder", folder);
        put_text(result, "key_id", id.text);
        put_text(result, "verdict", get_text(report, "verdict"));
        print_json(result);
    } else {
        struct buffer text = {0};
        layout_line(&text, "Signed %s with the key %s. Its verdict is %s.", folder, id.text,
                    verdict_label(report_verdict(report)));
        print_text(&text);
    }
}

/* Our signature must not vouch for a verdict that the journal does not give. */
static bool reports_are_due(const char *folder, const json_t *report)
{
    char *path = text_printf("%s/report.json", folder);
    json_t *stored = json_load_file(path, 0, NULL);
    bool due = !folder_is_signed(folder) ||
               !text_equal(get_text(stored, "verdict"), get_text(report, "verdict"));
    json_decref(stored);
    free(path);
    return due;
}

static int sign(const struct arguments *arguments, struct error *error)
{
    struct secret_key key = {0};
    char *folder = state_find_run(arguments_operand(arguments), error);
    int lock = folder != NULL && key_load(arguments_value(arguments, "key"), &key, error)
                   ? folder_lock(folder, error)
                   : -1;
    json_t *report = lock >= 0 && spill_recover(folder, error) ? report_load(folder, error) : NULL;
    bool ok = report != NULL &&
              (!reports_are_due(folder, report) || folder_write_reports(folder, report, error)) &&
              folder_sign(folder, report, &key, error);
    if (ok) {
        print_result(folder, report, &key, arguments_has(arguments, "json"));
    }
    if (lock >= 0) {
        close(lock);
    }
    json_decref(report);
    secret_key_wipe(&key);
    free(folder);
    return ok ? EXIT_PASS : EXIT_NOTHING_RAN;
}

const struct command sign_command = {
    .name = "sign",
    .operands = "RUN",
    .fewest = 1,
    .most = 1,
    .summary = "Sign a run folder as it is now",
    .details =
        "The signature replaces any earlier one. A run that died gets its reports first. This "
        "works on any machine, so the key can stay off the one under test.",
    .flags = {(const struct flag[]){
        {"key", "FILE", "The secret key. By default, this machine's own", false}, JSON_FLAG, {0}}},
    .run = sign,
};
