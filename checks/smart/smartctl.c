#include "checks/smart/smartctl.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Enough for a drive to spin up, and for one command to time out in the kernel. */
#define TIMEOUT_SECONDS 120
/* The higher bits of the exit status describe the drive's health. */
#define EXIT_COULD_NOT 0x07
#define MAX_OPTIONS 16

bool smartctl_run(struct smartctl_device device, const char *options,
                  struct subprocess_result *result, struct error *error)
{
    const char *arguments[MAX_OPTIONS + 5] = {"smartctl"};
    size_t count = 1;
    struct phrase words = phrase_printf("%s", options);
    for (char *rest = words.text; rest != NULL && count <= MAX_OPTIONS;) {
        arguments[count++] = strsep(&rest, " ");
    }
    if (!text_equal(device.type, "auto")) {
        arguments[count++] = "-d";
        arguments[count++] = device.type;
    }
    /* smartctl takes "-" for a transcript, and "-x" for an option. */
    char *path = text_printf("%s%s", device.path[0] == '-' ? "./" : "", device.path);
    arguments[count] = path;
    bool ok = subprocess_run(arguments, TIMEOUT_SECONDS, result, error);
    free(path);
    if (!ok && error->code == ENOENT) {
        TEXT_COPY(error->message, "smartctl is not installed; it comes with smartmontools");
    }
    return ok;
}

/* The report without its banner, on one line. */
static char *last_words(struct buffer *output)
{
    buffer_add(output, "\n", 1);
    char *banner_end = strstr(output->data, "\n\n");
    char *words = text_trim(banner_end != NULL ? banner_end : output->data);
    for (char *end = strchr(words, '\n'); end != NULL; end = strchr(end, '\n')) {
        *end = ' ';
    }
    return words;
}

bool smartctl_command(struct smartctl_device device, const char *options, struct error *error)
{
    struct subprocess_result result;
    bool ok = smartctl_run(device, options, &result, error);
    /* Behind some controllers another command fails on the way, and the test starts even so. */
    if (ok && (result.status & EXIT_COULD_NOT) != 0 &&
        strstr(buffer_text(&result.output), "has begun") == NULL) {
        ok = error_set(error, "smartctl %s ended with status %d: %s", options, result.status,
                       last_words(&result.output));
    }
    subprocess_free(&result);
    return ok;
}
