/* Runs smartctl on one device. */
#ifndef CHECKS_SMART_SMARTCTL_H
#define CHECKS_SMART_SMARTCTL_H

#include "lib/subprocess.h"

struct smartctl_device {
    const char *path;
    const char *type; /* for -d; "auto" leaves it out */
};

/*
 * `options` are words separated by spaces. True when smartctl exited, whatever its status; the
 * error's code is ENOENT when it is not installed. Call subprocess_free() in every case.
 */
bool smartctl_run(struct smartctl_device device, const char *options,
                  struct subprocess_result *result, struct error *error);

/* For -t and -X. False, with smartctl's own words, when it reports a failure. */
bool smartctl_command(struct smartctl_device device, const char *options, struct error *error);

#endif
