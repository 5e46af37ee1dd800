#include "lib/ipmi.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/os/bmc.h"
#include "lib/subprocess.h"

#define MAX_ARGUMENTS 32

bool ipmi_is_available(struct error *error)
{
    if (!os_bmc_is_reachable(error)) {
        return false;
    }
    char *program = subprocess_find("ipmitool");
    if (program == NULL) {
        error_format(error, 0, "ipmitool is not installed");
        error->code = ENOENT;
        return false;
    }
    free(program);
    return true;
}

static const char *last_line(struct buffer *text)
{
    buffer_add(text, "", 0);
    const char *lines = text_trim(text->data);
    const char *last_break = strrchr(lines, '\n');
    return last_break != NULL ? last_break + 1 : lines;
}

bool ipmi_run(const char *command, double timeout_seconds, struct buffer *output,
              struct error *error)
{
    if (!ipmi_is_available(error)) {
        return false;
    }
    const char *arguments[MAX_ARGUMENTS + 1] = {"ipmitool", "-I", "open"};
    char *words = must_copy(command);
    char *rest = words;
    for (size_t count = 3; rest != NULL && count < MAX_ARGUMENTS; count++) {
        arguments[count] = strsep(&rest, " ");
    }
    struct subprocess_result result;
    bool ok = subprocess_run(arguments, timeout_seconds, &result, error);
    buffer_add(output, buffer_text(&result.output), result.output.length);
    if (ok && result.status != 0) {
        ok = error_set(error, "ipmitool %s ended with status %d: %.200s", command, result.status,
                       last_line(&result.errors));
    }
    subprocess_free(&result);
    free(words);
    return ok;
}

size_t ipmi_split_row(char *line, char **cells, size_t limit)
{
    size_t count = 0;
    while (line != NULL && count < limit) {
        cells[count++] = text_trim(strsep(&line, "|"));
    }
    return count;
}
