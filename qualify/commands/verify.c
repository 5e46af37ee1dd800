#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/layout.h"
#include "qualify/command.h"
#include "qualify/key.h"
#include "qualify/state.h"
#include "reports/signing/seal.h"

static bool lies_within(const char *path, const char *folder)
{
    char *real = realpath(path, NULL);
    char *top = realpath(folder, NULL);
    bool within = real != NULL && top != NULL && text_starts_with(real, top) &&
                  (real[strlen(top)] == '/' || real[strlen(top)] == '\0');
    free(top);
    free(real);
    return within;
}

static bool load_trusted_key(const char *given, const char *folder, struct public_key *key,
                             struct error *error)
{
    char *path = given != NULL ? must_copy(given) : state_path(DEFAULT_PUBLIC_KEY_NAME, error);
    if (path == NULL) {
        return false;
    }
    char *parent = path_parent(path);
    bool ok = (given != NULL || access(path, F_OK) == 0 ||
               error_set(error, "name the issuer's public key with --pubkey FILE")) &&
              (!(lies_within(path, folder) || lies_within(parent, folder)) ||
               error_set(error,
                         "%s came with the report, and a forger could have supplied both; get "
                         "the key from the issuer",
                         path)) &&
              public_key_load(path, key, error);
    free(parent);
    free(path);
    return ok;
}

static void print_result(const json_t *result)
{
    struct buffer text = {0};
    const json_t *problems = json_object_get(result, "problems");
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const json_t *problem = json_array_get(problems, i);
        const char *detail = get_text(problem, "detail");
        layout_line(&text, "%-10s %s%s%s", get_text(problem, "problem"), get_text(problem, "file"),
                    detail[0] != '\0' ? ": " : "", detail);
    }
    layout_line(&text, "%s", get_text(result, "message"));
    if (get_bool(result, "intact")) {
        layout_line(&text, "Signed comment: %s", get_text(result, "trusted_comment"));
    }
    print_text(&text);
}

static int verify(const struct arguments *arguments, struct error *error)
{
    const char *folder = arguments_operand(arguments);
    struct public_key key;
    json_t *result = load_trusted_key(arguments_value(arguments, "pubkey"), folder, &key, error)
                         ? folder_verify(folder, &key, error)
                         : NULL;
    if (result == NULL) {
        return EXIT_NOTHING_RAN;
    }
    if (arguments_has(arguments, "json")) {
        print_json(json_incref(result));
    } else {
        print_result(result);
    }
    bool intact = get_bool(result, "intact");
    json_decref(result);
    return intact ? EXIT_PASS : EXIT_FAIL;
}

const struct command verify_command = {
    .name = "verify",
    .operands = "RUN",
    .fewest = 1,
    .most = 1,
    .summary = "Check that a run folder is as its issuer signed it",
    .details =
        "It names each altered, missing or added file. The exit status is 0 for intact and 1 "
        "for altered or wrongly signed, whatever the verdict inside.",
    .flags = {(const struct flag[]){
        {"pubkey", "FILE",
         "The issuer's public key, got apart from the report. By default, this machine's own",
         false},
        JSON_FLAG,
        {0}}},
    .run = verify,
};
