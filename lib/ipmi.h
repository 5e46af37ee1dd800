/* Asks this machine's own BMC, through ipmitool. It never uses the network. */
#ifndef LIB_IPMI_H
#define LIB_IPMI_H

#include "lib/text.h"

/*
 * Quick, and runs nothing. The error's code is ENODEV when the machine shows no BMC; any other
 * error says what keeps us from the one that it has. Under a substitute system root, a file
 * dev/ipmi0 stands for the BMC, and the first ipmitool on PATH is run.
 */
bool ipmi_is_available(struct error *error);

/*
 * `command` is words separated by spaces: "sel elist". A BMC can take a minute, and this blocks.
 * What ipmitool printed is appended to `output` even if it then failed.
 */
bool ipmi_run(const char *command, double timeout_seconds, struct buffer *output,
              struct error *error);

/* Cuts a line of ipmitool's tables at each '|', in place, and trims. Gives the number of cells. */
size_t ipmi_split_row(char *line, char **cells, size_t limit);

#endif
